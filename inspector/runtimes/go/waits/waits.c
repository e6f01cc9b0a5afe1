#include "inspector/runtimes/go/waits/waits.h"

#include <inttypes.h>

#include "base/strings.h"
#include "inspector/model/resource.h"
#include "inspector/runtimes/go/records/types.h"
#include "inspector/runtimes/go/waits/look.h"

/* The compiler's limit on the cases of a select. */
enum { MOST_CASES = 65536 };

static const struct {
    const char *noun;
    enum wait_kind kind;
    unsigned semaphore; /* its offset in the object, or in the Mutex of a Once; a Cond has a list */
} objects[GO_WAITS_FOR_EVER] = {
    [GO_WAITS_FOR_MUTEX] = { "Mutex", WAIT_MUTEX, 4 },
    [GO_WAITS_FOR_ONCE] = { "Once", WAIT_ONCE, 4 },
    [GO_WAITS_TO_WRITE] = { "RWMutex", WAIT_RWLOCK, 4 },
    [GO_WAITS_FOR_READERS] = { "RWMutex", WAIT_RWLOCK, 8 },
    [GO_WAITS_TO_READ] = { "RWMutex", WAIT_RWLOCK, 12 },
    [GO_WAITS_FOR_GROUP] = { "WaitGroup", WAIT_BARRIER, 8 },
    [GO_WAITS_FOR_COND] = { "Cond", WAIT_CONDVAR, 16 },
    [GO_WAITS_TO_SEND] = { "channel", WAIT_CHANNEL, 0 },
    [GO_WAITS_TO_RECEIVE] = { "channel", WAIT_CHANNEL, 0 },
};

/* Gives the resource only to its first waiter. */
static struct resource *wait_for_go_object(struct go_look *look, struct thread *goroutine,
                                           enum go_wait wait, uint64_t address)
{
    struct resource *resource = wait_for(goroutine, objects[wait].kind, hash_word(wait, address));

    goroutine->wait.timed |= map_get(&look->timer_targets, address) != NULL;
    if (!resource)
        return NULL;

    struct go_object *object = map_get(&look->objects, address);
    if (!object) {
        object =
            *list_add(look->arena, &look->object_list, arena_new(look->arena, struct go_object));
        object->address = address;
        map_put(look->arena, &look->objects, address, object);
    }
    object->waits[wait] = resource;
    resource->address = address - (wait == GO_WAITS_FOR_ONCE ? 4 : 0);
    resource->noun = objects[wait].noun;
    resource->prepare = go_find_holders;
    return resource;
}

static const char *element_type(struct go_look *look, uint64_t channel)
{
    uint64_t descriptor = go_read_word(look, channel, look->offsets.element);
    const char *name = map_get(&look->type_names, descriptor);

    if (!name) {
        name = go_type_name(look->program, descriptor) ?: "value";
        map_put(look->arena, &look->type_names, descriptor, name);
    }
    return name;
}

static void describe_channel(struct go_look *look, struct resource *resource, bool sends)
{
    uint64_t capacity = go_read_word(look, resource->address, look->offsets.capacity);
    const char *type = element_type(look, resource->address);

    if (!sends)
        resource->detail = resource_printf(resource, "to receive: chan %s", type);
    else if (capacity)
        resource->detail =
            resource_printf(resource, "to send: chan %s, full at %" PRIu64, type, capacity);
    else
        resource->detail = resource_printf(resource, "to send: chan %s, with no buffer", type);
}

static void recognise_channels(struct go_look *look, struct thread *goroutine, enum go_wait wait)
{
    uint64_t waiter = go_read_word(look, goroutine->task->facts.address, look->offsets.waiting);
    uint64_t channel = 0, key = 0;
    size_t count = 0;
    bool for_signal = false;

    for (; waiter && count < MOST_CASES; count++) {
        channel = go_read_word(look, waiter, look->offsets.channel);
        key = hash_word(key, channel);
        goroutine->wait.timed |= map_get(&look->timer_targets, channel) != NULL;
        for_signal |= string_is(element_type(look, channel), "os.Signal");
        waiter = go_read_word(look, waiter, look->offsets.next_waiting);
    }
    look->timer_awaited |= goroutine->wait.timed;
    look->awaits_signal_channel |= for_signal;
    if (for_signal)
        goroutine->wait.purpose = AWAITS_WORK;

    struct resource *resource;
    if (!count) {
        wait_simply(goroutine, WAIT_CHANNEL, "a nil channel, which blocks for ever");
    } else if (count > 1) {
        if ((resource = wait_for(goroutine, WAIT_CHANNEL, key)))
            resource->description = resource_printf(resource, "a select on %zu channels", count);
    } else {
        bool sends = wait == GO_WAITS_IN_SELECT
                         ? go_read_word(look, channel, look->offsets.senders) != 0
                         : wait == GO_WAITS_TO_SEND;
        if ((resource = wait_for_go_object(
                 look, goroutine, sends ? GO_WAITS_TO_SEND : GO_WAITS_TO_RECEIVE, channel)))
            describe_channel(look, resource, sends);
    }
}

/* Null if it is no socket, or there is no host to ask. */
static const char *socket_address(const struct process *process, int number)
{
    struct host *host = process->scene->host;
    const struct descriptor *socket =
        host ? host->descriptor(host, process->snapshot, number) : NULL;

    if (!socket || socket->type != DESCRIPTOR_SOCKET)
        return NULL;
    return host->socket_addresses(host, socket)->description;
}

static void recognise_network(struct go_look *look, struct thread *goroutine,
                              const struct go_stack *stack, uint64_t record)
{
    static const char type[] = "runtime.pollDesc";
    struct resource *resource = wait_for(goroutine, WAIT_SOCKET, record + stack->writes);
    int number = (int)go_read_field(look, record, type, "fd");
    const char *what = stack->writes ? "room" : stack->accepts ? "a client" : "input";

    goroutine->wait.timed =
        (int64_t)go_read_field(look, record, type, stack->writes ? "wd" : "rd") > 0;
    look->listens |= stack->accepts;
    if (!resource)
        return;
    bool known = go_field_offset(look->program, type, "fd") >= 0;
    resource->description = known ? resource_printf(resource, "%s on descriptor %d", what, number)
                                  : resource_printf(resource, "%s on a descriptor", what);
    /* Listeners are few. A look-up for each of a server's connections would cost too much. */
    const char *address =
        stack->accepts && known ? socket_address(goroutine->process, number) : NULL;
    if (address)
        resource->description =
            resource_printf(resource, "%s (%s)", resource->description, address);
    resource->reads_input = !stack->writes;
    resource->serves_clients = stack->accepts;
    resource->analysis.unknown_party = true;
}

/* A test does not idle, so whatever it waits for is a result. */
static bool awaits_result(const struct thread *goroutine, const struct go_stack *stack)
{
    return stack->in_test && stack->wait >= GO_WAITS_FOR_GROUP && !goroutine->wait.timed &&
           !goroutine->wait.purpose;
}

void go_recognise_task(struct thread *goroutine)
{
    struct go_look *look = goroutine->task->carrier ? NULL : go_look_of(goroutine->process);

    if (!look)
        return;

    const struct go_stack *stack = go_stack_of(look, goroutine);
    uint64_t argument =
        stack->argument ? go_read_word(look, goroutine->task->facts.sp + stack->argument, 0) : 0;
    switch (stack->wait) {
    case GO_WAITS_IN_RUNTIME:
        goroutine->wait.timed =
            !goroutine->helper && wait_simply(goroutine, WAIT_SEMAPHORE, "the Go runtime");
        break;
    case GO_WAITS_TO_SLEEP:
        goroutine->wait.timed = wait_simply(goroutine, WAIT_SLEEP, "its sleep to end");
        break;
    case GO_WAITS_FOR_NETWORK:
        recognise_network(look, goroutine, stack, argument);
        break;
    case GO_WAITS_FOR_SEMAPHORE:
        wait_for_unheld(goroutine, WAIT_SEMAPHORE, argument, "semaphore");
        break;
    case GO_WAITS_TO_SEND:
    case GO_WAITS_TO_RECEIVE:
    case GO_WAITS_IN_SELECT:
        recognise_channels(look, goroutine, stack->wait);
        break;
    case GO_WAITS_FOR_EVER:
        wait_simply(goroutine, WAIT_CHANNEL, "nothing, in an empty select");
        goroutine->wait.purpose = stack->in_test ? AWAITS_RESULT : AWAITS_WORK;
        break;
    default:
        if (argument)
            wait_for_go_object(look, goroutine, stack->wait,
                               argument - objects[stack->wait].semaphore);
    }
    if (awaits_result(goroutine, stack))
        goroutine->wait.purpose = AWAITS_RESULT;
}
