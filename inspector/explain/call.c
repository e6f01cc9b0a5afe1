#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sys/file.h>

#include "inspector/explain/explain.h"

/* A letter for each argument that is shown: d is an int, u a size, p a pointer, x flags. */
static const char *const signatures[] = {
    [CALL_FUTEX_WAITV] = "pdxp",
    [CALL_READ] = "dpu",
    [CALL_WRITE] = "dpu",
    [CALL_READ_VECTOR] = "dpd",
    [CALL_WRITE_VECTOR] = "dpd",
    [CALL_RECEIVE] = "dpux",
    [CALL_SEND] = "dpux",
    [CALL_RECEIVE_MESSAGE] = "dp",
    [CALL_SEND_MESSAGE] = "dp",
    [CALL_ACCEPT] = "dp",
    [CALL_CONNECT] = "dpd",
    [CALL_FILE_IO] = "d",
    [CALL_POLL] = "pdd",
    [CALL_PPOLL] = "pdp",
    [CALL_SELECT] = "dpppp",
    [CALL_EPOLL] = "dpdd",
    [CALL_EPOLL2] = "dpdp",
    [CALL_SLEEP] = "p",
    [CALL_CLOCK_SLEEP] = "dxp",
    [CALL_PAUSE] = "",
    [CALL_SIGNAL_WAIT] = "ppp",
    [CALL_WAIT4] = "dpx",
    [CALL_WAITID] = "ddpx",
    [CALL_VFORK] = "",
    [CALL_CLONE] = "x",
    [CALL_CLONE3] = "p",
    [CALL_FLOCK] = "dl",
    [CALL_FCNTL] = "dfp",
    [CALL_OPEN] = "nx",
    [CALL_OPENAT] = "dnx",
    [CALL_SEMOP] = "dpu",
    [CALL_SEMTIMEDOP] = "dpup",
    [CALL_MESSAGE_QUEUE] = "dpu",
    [CALL_YIELD] = "",
    [CALL_PATH] = "n",
    [CALL_PATH_AT] = "dn",
};

/* Besides those: l is flock's operation, f fcntl's, and n a path. */
static const char *format_argument(const struct thread *thread, char letter, uint64_t value,
                                   struct arena *arena)
{
    const struct resource *resource = thread->wait.resource;

    if (letter == 'l')
        return value & LOCK_EX ? "LOCK_EX" : value & LOCK_SH ? "LOCK_SH" : "LOCK_UN";
    if (letter == 'f' && ((int)value == F_SETLKW || (int)value == F_OFD_SETLKW))
        return (int)value == F_SETLKW ? "F_SETLKW" : "F_OFD_SETLKW";
    if (letter == 'n' && resource && resource->name)
        return arena_printf(arena, "\"%s\"", resource->name);
    if (letter == 'd' || letter == 'f')
        return arena_printf(arena, "%d", (int)value);
    if (letter == 'u')
        return arena_printf(arena, "%" PRIu64, value);
    if (letter == 'x')
        return arena_printf(arena, "%#x", (unsigned)value);
    return value ? arena_printf(arena, "0x%" PRIx64, value) : "NULL";
}

static const char *format_futex(const struct thread *thread, const struct futex_wait *futex,
                                struct arena *arena)
{
    const struct resource *resource = thread->wait.resource;
    const char *command = futex->command == FUTEX_WAIT          ? "WAIT"
                          : futex->command == FUTEX_WAIT_BITSET ? "WAIT_BITSET"
                          : futex->command == FUTEX_LOCK_PI     ? "LOCK_PI"
                                                                : "WAIT_REQUEUE_PI";
    const char *word = resource && resource->name && resource->kind != WAIT_JOIN
                           ? resource->name
                           : arena_printf(arena, "0x%" PRIx64, futex->address);
    const char *format =
        futex->value >> 24 ? "futex(%s, FUTEX_%s%s, %#x%s)" : "futex(%s, FUTEX_%s%s, %u%s)";

    return arena_printf(arena, format, word, command, futex->private ? "_PRIVATE" : "",
                        futex->value, futex->timed ? ", timeout" : "");
}

const char *explain_call(const struct thread *thread, struct arena *arena)
{
    const struct system_call *call = &thread->snapshot->call;
    const char *signature = call->kind < COUNT_OF(signatures) ? signatures[call->kind] : NULL;
    const char *arguments = signature ? "" : "...";
    struct futex_wait futex;

    if (call->kind == CALL_NONE)
        return NULL;
    if (futex_wait_from_call(call, &futex))
        return format_futex(thread, &futex, arena);
    if (!call->name)
        return arena_printf(arena, "system call %d", call->number);
    for (size_t i = 0; signature && signature[i]; i++)
        arguments = arena_printf(arena, "%s%s%s", arguments, i ? ", " : "",
                                 format_argument(thread, signature[i], call->args[i], arena));
    return arena_printf(arena, "%s(%s)", call->name, arguments);
}
