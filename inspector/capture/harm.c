#include "inspector/capture/harm.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>

#include "base/strings.h"

/* A write this small goes through whole or not at all. ThreadSanitizer's reports block in one. */
static bool small_write_restarts(struct host *host, const struct descriptor *descriptor)
{
    if (descriptor->type != DESCRIPTOR_SOCKET)
        return descriptor->type == DESCRIPTOR_PIPE;

    const struct socket_facts *socket = host->socket(host, descriptor);
    return string_starts_with(socket->description, "Unix") && !socket->send_timeout;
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
        return descriptor && !stop_cuts_short(call) && small_write_restarts(host, descriptor);
    default:
        return false;
    }
}

bool stop_cuts_short(const struct system_call *call)
{
    switch (call->kind) {
    case CALL_WRITE:
    case CALL_SEND:
        return call->args[2] > PIPE_BUF;
    case CALL_RECEIVE:
        return call->args[3] & MSG_WAITALL;
    case CALL_RECEIVE_MESSAGE:
        return call->args[2] & MSG_WAITALL;
    case CALL_WRITE_VECTOR:
    case CALL_SEND_MESSAGE:
    case CALL_FILE_IO:
        return true;
    default:
        return false;
    }
}

/* signal(7) lists them under "Interruption of system calls and library functions by stop signals".
 */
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
