/* The monitors that a thread holds, where it took them, and what to call an object. */
#include "base/strings.h"
#include "inspector/model/resource.h"
#include "inspector/runtimes/jvm/frames.h"
#include "inspector/runtimes/jvm/waits.h"

/* More would not be read by anyone, and a deep recursion can hold thousands. */
enum { MOST_HOLDS = 32 };

static const char *without_package(const char *class_name)
{
    const char *dot = class_name ? strrchr(class_name, '.') : NULL;

    return dot ? dot + 1 : class_name;
}

/* A lock of java.util.concurrent is named for the class that the program knows, not its Sync. */
static const char *type_name(const struct vm *vm, uint64_t object, struct arena *arena)
{
    const char *name = jvm_class_name(vm, jvm_class_of(vm, object));

    if (string_is(name, "java.lang.Class")) {
        uint64_t class = vm_word(vm, object + vm_int(vm, vm->at->mirror_class));
        return arena_printf(arena, "%s.class", without_package(jvm_class_name(vm, class)) ?: "?");
    }
    if (string_matches(name, "java.util.concurrent.*$ConditionObject"))
        return "Condition";

    const char *brief = without_package(name);
    if (string_matches(name, "java.util.concurrent.*$*Sync java.util.concurrent.*$Signaller "
                             "java.util.concurrent.*$QNode"))
        return arena_strndup(arena, brief, strcspn(brief, "$"));
    return arena_strdup(arena, brief);
}

static const char *find_static_field(const struct vm *vm, uint64_t class, uint64_t object)
{
    uint64_t mirror = jvm_mirror(vm, class);

    list_each(field, jvm_class_fields(vm, class)) {
        if (!field->is_static || !field->is_reference)
            continue;
        uint64_t value = jvm_reference(vm, mirror + field->offset);
        if (value == object || jvm_get(vm, value, "sync") == object)
            return field->name;
    }
    return NULL;
}

const char *jvm_name_object(const struct vm *vm, const struct java_thread *thread, uint64_t object)
{
    /* The code that names a lock is near the code that waits for it. */
    enum { MOST_OWN_FRAMES = 8 };
    struct arena *arena = &vm->process->scene->arena;
    const char *type = type_name(vm, object, arena);
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct java_frames frames = type ? jvm_walk(vm, thread, &scratch) : (struct java_frames){ 0 };
    int searched = 0;

    list_each(frame, &frames) {
        const struct java_method *method = frame->scope.method;
        if (method->library || searched++ >= MOST_OWN_FRAMES)
            continue;
        const char *field = find_static_field(vm, method->class, object);
        if (field)
            return arena_printf(arena, "%s.%s (%s)",
                                without_package(jvm_class_name(vm, method->class)), field, type);
    }
    return type;
}

/* The address by which a monitor's waiters know it, or else the object's own. */
static uint64_t lock_address(const struct vm *vm, uint64_t object)
{
    struct vm_cache *cache = vm->cache;

    for (size_t i = 0; !cache->monitors_known && i < cache->threads.count; i++) {
        uint64_t thread = cache->threads.items[i].address;
        uint64_t monitor = vm_word(vm, thread + vm->at->thread_entering)
                               ?: vm_word(vm, thread + vm->at->thread_waiting);
        if (monitor)
            map_put(&cache->arena, &cache->monitors,
                    jvm_handle(vm, monitor + vm->at->monitor_object),
                    arena_copy(&cache->arena, &monitor, sizeof monitor));
    }
    cache->monitors_known = true;

    const uint64_t *monitor = map_get(&cache->monitors, object);
    return monitor ? *monitor : object;
}

static struct hold *find_hold(const struct thread *thread, uint64_t address)
{
    list_each(hold, &thread->holds)
        if (hold->address == address)
            return hold;
    return NULL;
}

/* Outermost first, so that a monitor that was entered again keeps the place where it was taken. */
static void add_monitors(const struct vm *vm, const struct java_thread *owner)
{
    struct thread *thread = owner->thread;
    struct arena *arena = &vm->process->scene->arena;
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct java_frames frames = jvm_walk(vm, owner, &scratch);
    /* Its frames also list the monitor that it is entering, or has let go of to wait. */
    uint64_t entered = vm_word(vm, owner->address + vm->at->thread_entering);
    uint64_t awaited = vm_word(vm, owner->address + vm->at->thread_waiting);

    for (size_t i = frames.count; i--;) {
        const struct java_scope *scope = &frames.items[i].scope;
        struct frame_monitors monitors = jvm_frame_monitors(vm, &frames.items[i]);
        for (size_t n = 0; n < monitors.count && thread->holds.count < MOST_HOLDS; n++) {
            uint64_t object = monitors.objects[n], address = object ? lock_address(vm, object) : 0;
            if (!address || address == entered || address == awaited || find_hold(thread, address))
                continue;
            struct source_site site = { .function = scope->method->name,
                                        .file = scope->method->file,
                                        .line =
                                            jvm_monitor_line(vm, scope->method, scope->index, n) };
            list_add(arena, &thread->holds,
                     (struct hold){ .address = address,
                                    .name = jvm_name_object(vm, owner, object),
                                    .taken_at = site });
        }
    }
}

void jvm_add_holder(const struct vm *vm, struct resource *lock, const struct java_thread *owner,
                    const char *evidence)
{
    struct thread *thread = owner->thread;

    resource_add_holder(lock, proven_holder(thread, evidence));
    if (!thread->holds.count)
        add_monitors(vm, owner);
    if (!find_hold(thread, lock->address))
        list_add(&vm->process->scene->arena, &thread->holds,
                 (struct hold){ .address = lock->address, .name = lock->name });
}
