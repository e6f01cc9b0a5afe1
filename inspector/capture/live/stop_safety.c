#include "inspector/capture/live/stop_safety.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <time.h>

#include "inspector/capture/proc/procfs.h"

/* unix_stream_sendmsg sends pieces of half the buffer, which are never under 2,240 bytes. */
enum { WHOLE_UNIX_WRITE = 2048 };

/* A small write goes through whole or not at all. ThreadSanitizer's reports block in one. */
static bool write_restarts(struct host *host, const struct descriptor *descriptor, uint64_t size)
{
    if (descriptor->type != DESCRIPTOR_SOCKET)
        return descriptor->type == DESCRIPTOR_PIPE && size <= PIPE_BUF;

    const struct socket_facts *socket = host->socket(host, descriptor);
    return size <= WHOLE_UNIX_WRITE && socket->is_unix && socket->timeouts_known &&
           !socket->send_timeout;
}

bool stop_is_harmless(struct host *host, const struct process_snapshot *process,
                      const struct system_call *call)
{
    const struct descriptor *descriptor;

    switch (call->kind) {
    case CALL_NONE:
    case CALL_RESTART:
    case CALL_FUTEX:
    case CALL_FUTEX_WAITV:
    case CALL_POLL:
    case CALL_PPOLL:
    case CALL_SELECT:
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
    case CALL_PAUSE:
    case CALL_WAIT4:
    case CALL_WAITID:
    case CALL_FLOCK:
    case CALL_YIELD:
        return true;
    case CALL_FCNTL:
        return (int)call->args[1] == F_SETLKW || (int)call->args[1] == F_OFD_SETLKW;
    case CALL_READ:
    case CALL_READ_VECTOR:
        descriptor = host->descriptor(host, process, (int)call->args[0]);
        return descriptor && descriptor->type == DESCRIPTOR_PIPE;
    case CALL_WRITE:
    case CALL_SEND:
        descriptor = host->descriptor(host, process, (int)call->args[0]);
        return descriptor && write_restarts(host, descriptor, call->args[2]);
    default:
        return false;
    }
}

/* restart_syscall(2) lists them. */
bool resumes_as_restart_syscall(const struct system_call *call)
{
    switch (call->kind) {
    case CALL_POLL:
    case CALL_SLEEP:
        return true;
    case CALL_CLOCK_SLEEP:
        return !(call->args[1] & TIMER_ABSTIME);
    case CALL_FUTEX:
        return call_has_timeout(call);
    default:
        return false;
    }
}

bool rerun_keeps_deadline(const struct system_call *call)
{
    switch (call->kind) {
    case CALL_POLL:
        return !call_has_timeout(call);
    case CALL_SLEEP: /* the kernel has written the time that is left over the request */
        return call->args[0] == call->args[1];
    case CALL_CLOCK_SLEEP:
        return call->args[2] == call->args[3];
    case CALL_FUTEX: /* only FUTEX_WAIT takes a relative time */
        return ((int)call->args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT;
    default:
        return false;
    }
}

struct seccomp_state read_seccomp(pid_t tid)
{
    char text[8192];

    /* A long list of groups can push the fields out of the buffer. */
    if (!procfs_read(AT_FDCWD, text, sizeof text, "/proc/%d/status", tid) ||
        strlen(text) == sizeof text - 1)
        return (struct seccomp_state){ .confined = true };

    const char *mode = procfs_field(text, "Seccomp");
    const char *filters = procfs_field(text, "Seccomp_filters");
    return (struct seccomp_state){ .confined = mode && *mode != '0',
                                   .filters = filters ? (unsigned)strtoul(filters, NULL, 10) : 0 };
}

/* signal(7) lists them, where it describes interruption by stop signals. */
bool stop_causes_eintr(enum call_kind kind)
{
    switch (kind) {
    case CALL_READ ... CALL_CONNECT: /* on a socket with a timeout */
    case CALL_ASYNC_IO:
    case CALL_EPOLL:
    case CALL_EPOLL2:
    case CALL_SIGNAL_WAIT:
    case CALL_SEMOP:
    case CALL_SEMTIMEDOP:
        return true;
    default:
        return false;
    }
}
