#include "inspector/watchdog/deadline.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

int64_t deadline_after(int64_t start, int64_t duration)
{
    return duration <= 0 || duration > NEVER - start ? NEVER : start + duration;
}

int await_signal(const sigset_t *signals, int64_t deadline, siginfo_t *info_ret)
{
    int64_t now = clock_now(), left = MAX(deadline - now, 0);
    int number =
        sigtimedwait(signals, info_ret, &(struct timespec){ left / SECOND, left % SECOND });

    return MAX(number, 0);
}

void say(const char *format, ...)
{
    enum { PATIENCE_MS = 100 };
    struct pollfd output = { .fd = STDERR_FILENO, .events = POLLOUT };
    char line[1024];
    va_list values;

    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (poll(&output, 1, PATIENCE_MS) == 1)
        dprintf(STDERR_FILENO, "hangtrace: %s\n", line);
}

bool fork_with_deadline(const char *work, int64_t deadline)
{
    pid_t child = fork();
    int status = 0;

    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return true;
    }
    if (child < 0) {
        say("cannot start %s: %s", work, strerror(errno));
        return false;
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (clock_now() >= deadline) {
            kill(child, SIGKILL);
            say("gave up %s: it took too long (see --report-budget)", work);
            return false;
        }
        clock_sleep(MILLISECOND);
    }
    if (WIFSIGNALED(status))
        say("failed in %s: %s", work, strsignal(WTERMSIG(status)));
    return false;
}

void exit_forked_child(void)
{
    fflush(NULL);
    _exit(0);
}
