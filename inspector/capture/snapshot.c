#include "inspector/capture/snapshot.h"

#include <linux/futex.h>

#include "base/strings.h"

enum { LOCK_PI2 = 13 }; /* older kernel headers lack it */

void process_snapshot_note(const struct process_snapshot *process, const char *note)
{
    struct string_list *notes = (struct string_list *)&process->notes;

    list_each(known, notes)
        if (string_is(*known, note))
            return;
    list_add(process->notes_arena, notes, arena_strdup(process->notes_arena, note));
}

bool futex_wait_from_call(const struct system_call *call, struct futex_wait *ret)
{
    int command = (int)call->args[1] & FUTEX_CMD_MASK;

    *ret = (struct futex_wait){
        .address = call->args[0],
        .command = command == LOCK_PI2 ? FUTEX_LOCK_PI : command,
        .value = (uint32_t)call->args[2],
        .private = call->args[1] & FUTEX_PRIVATE_FLAG,
        .timed = call->args[3] != 0,
    };
    return call->kind == CALL_FUTEX &&
           (ret->command == FUTEX_WAIT || ret->command == FUTEX_WAIT_BITSET ||
            ret->command == FUTEX_LOCK_PI || ret->command == FUTEX_WAIT_REQUEUE_PI);
}

bool call_has_timeout(const struct system_call *call)
{
    switch (call->kind) {
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
    case CALL_RESTART:
        return true;
    case CALL_POLL:
        return (int)call->args[2] >= 0;
    case CALL_EPOLL:
        return (int)call->args[3] >= 0;
    case CALL_PPOLL:
    case CALL_SIGNAL_WAIT:
        return call->args[2] != 0;
    case CALL_FUTEX:
    case CALL_FUTEX_WAITV:
    case CALL_EPOLL2:
    case CALL_SEMTIMEDOP:
        return call->args[3] != 0;
    case CALL_SELECT:
        return call->args[4] != 0;
    default:
        return false;
    }
}

/*
 * restart_syscall(2) resumes four calls. If the kernel function does not say which, as in a core
 * file, the shapes of their arguments tell them apart:
 *
 *     clock_nanosleep   small number, 0 (an absolute sleep is not resumed so), pointer
 *     nanosleep         pointer, pointer or 0
 *     futex             pointer, operation, value, pointer
 *     poll              pointer, count
 */
static enum call_kind restarted_kind(const char *sleeps_in, const uint64_t *args)
{
    enum {
        LOWEST_ADDRESS = 4096,      /* vm.mmap_min_addr keeps the first page unmapped */
        MOST_DESCRIPTORS = 1 << 20, /* fs.nr_open's default; pointers are larger */
    };
    int command = (int)args[1] & FUTEX_CMD_MASK;
    bool fits_futex = args[1] < LOWEST_ADDRESS && args[3] >= LOWEST_ADDRESS &&
                      (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);

    if (string_contains(sleeps_in, "futex"))
        return CALL_FUTEX;
    if (string_contains(sleeps_in, "poll"))
        return CALL_POLL;
    if (args[0] < LOWEST_ADDRESS && args[2] >= LOWEST_ADDRESS && !args[1])
        return CALL_CLOCK_SLEEP;
    /* A second argument of 0 is nanosleep's "no remainder" far more often than a shared wait. */
    if (sleeps_in || !args[1] || args[1] > MOST_DESCRIPTORS)
        return CALL_SLEEP;
    return fits_futex ? CALL_FUTEX : CALL_POLL;
}

void recover_restarted_call(const struct arch *arch, const char *sleeps_in,
                            struct system_call *call)
{
    if (call->kind != CALL_RESTART)
        return;

    enum call_kind kind = restarted_kind(sleeps_in, call->args);
    for (const struct call_type *type = arch->calls; type->name; type++)
        if (type->kind == kind)
            arch_identify_call(arch, type->number, call);
}
