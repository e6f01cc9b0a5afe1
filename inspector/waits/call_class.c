#include "inspector/waits/call_class.h"

enum call_class classify_call(enum call_kind kind)
{
    switch (kind) {
    case CALL_FUTEX:
        return CLASS_FUTEX;
    case CALL_FUTEX_WAITV:
        return CLASS_FUTEX_SET;
    case CALL_READ:
    case CALL_READ_VECTOR:
    case CALL_RECEIVE:
    case CALL_RECEIVE_MESSAGE:
        return CLASS_INPUT;
    case CALL_WRITE:
    case CALL_WRITE_VECTOR:
    case CALL_SEND:
    case CALL_SEND_MESSAGE:
    case CALL_FILE_IO:
        return CLASS_OUTPUT;
    case CALL_ACCEPT:
    case CALL_CONNECT:
        return CLASS_CONNECTION;
    case CALL_POLL:
    case CALL_PPOLL:
    case CALL_SELECT:
    case CALL_EPOLL:
    case CALL_EPOLL2:
        return CLASS_POLL;
    case CALL_SLEEP:
    case CALL_CLOCK_SLEEP:
        return CLASS_SLEEP;
    case CALL_PAUSE:
    case CALL_SIGNAL_WAIT:
        return CLASS_SIGNAL;
    case CALL_WAIT4:
    case CALL_WAITID:
        return CLASS_CHILD_EXIT;
    case CALL_VFORK:
    case CALL_CLONE:
    case CALL_CLONE3:
        return CLASS_VFORK;
    case CALL_FLOCK:
    case CALL_FCNTL:
        return CLASS_FILE_LOCK;
    case CALL_OPEN:
    case CALL_OPENAT:
        return CLASS_OPEN;
    case CALL_SEMOP:
    case CALL_SEMTIMEDOP:
        return CLASS_SEMAPHORE;
    default:
        return CLASS_NONE;
    }
}
