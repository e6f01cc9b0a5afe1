#include "ui/cli/signal_name.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/signals.h"

/* Negative if it is none. */
static long realtime_signal(const char *name)
{
    char *end;
    bool from_least = strncasecmp(name, "RTMIN", 5) == 0;

    if (!from_least && strncasecmp(name, "RTMAX", 5) != 0)
        return -1;
    long offset = strtol(name + 5, &end, 10);
    if (*end || offset < -NSIG || offset > NSIG)
        return -1;
    offset += from_least ? SIGRTMIN : SIGRTMAX;
    return offset >= SIGRTMIN ? offset : -1;
}

static long signal_number(const char *text)
{
    static const struct {
        const char *name;
        int number;
    } aliases[] = { { "IO", SIGIO }, { "IOT", SIGABRT }, { "CLD", SIGCHLD }, { "EXIT", 0 } };
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    char *end;

    if (isdigit((unsigned char)*name)) {
        long number = strtol(name, &end, 10);
        return *end ? -1 : number > 128 ? number - 128 : number;
    }
    for (int number = 1; number < SIGRTMIN; number++) {
        const char *known = standard_signal_name(number);
        if (known && strcasecmp(name, known + strlen("SIG")) == 0)
            return number;
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i].name) == 0)
            return aliases[i].number;
    return realtime_signal(name);
}

struct error *parse_signal(const char *text, int *ret)
{
    long number = signal_number(text);

    if (number < 0 || number > SIGRTMAX)
        return error_create(EINVAL, "'%s' is not a signal; `kill -l` lists them", text);
    *ret = (int)number;
    return NULL;
}
