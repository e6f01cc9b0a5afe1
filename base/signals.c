#include "base/signals.h"

#include <signal.h>
#include <stddef.h>

#include "base/attributes.h"

#define NAME(signal) [signal] = #signal

const char *standard_signal_name(int number)
{
    static const char *const names[] = {
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT),  NAME(SIGILL),  NAME(SIGTRAP),   NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGKILL),  NAME(SIGUSR1), NAME(SIGSEGV),   NAME(SIGUSR2),
        NAME(SIGPIPE), NAME(SIGALRM), NAME(SIGTERM),  NAME(SIGCHLD), NAME(SIGSTKFLT), NAME(SIGCONT),
        NAME(SIGSTOP), NAME(SIGTSTP), NAME(SIGTTIN),  NAME(SIGTTOU), NAME(SIGURG),    NAME(SIGXCPU),
        NAME(SIGXFSZ), NAME(SIGPROF), NAME(SIGWINCH), NAME(SIGPOLL), NAME(SIGVTALRM), NAME(SIGPWR),
        NAME(SIGSYS),
    };

    return (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}
