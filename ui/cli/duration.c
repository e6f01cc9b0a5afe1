#include "ui/cli/duration.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/strings.h"

static const struct {
    const char *names;
    int64_t length;
} units[] = {
    { "us usec", MICROSECOND },
    { "ms msec millisecond milliseconds", MILLISECOND },
    { "s sec secs second seconds", SECOND },
    { "m min mins minute minutes", 60 * SECOND },
    { "h hr hrs hour hours", 3600 * SECOND },
    { "d day days", 86400 * SECOND },
};

/* Moves past a unit and gives its length; or 0 if there is none that we know. */
static int64_t read_unit(char **at)
{
    char name[16] = "";

    /* timeout(1) refuses a capital, and systemd's M is a month. */
    if (isupper((unsigned char)**at) && !isalpha((unsigned char)(*at)[1]))
        return 0;
    for (size_t i = 0; i < sizeof name - 1 && isalpha((unsigned char)**at); i++)
        name[i] = (char)tolower((unsigned char)*(*at)++);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (string_matches(name, units[i].names))
            return units[i].length;
    return 0;
}

struct error *parse_duration(const char *text, int64_t *ret)
{
    static const char blanks[] = " \t\r\n";
    const char *start = text;
    double total = 0;

    do {
        char *at;
        double number = strtod(start, &at);
        bool valid = at > start && number >= 0;
        at += strspn(at, blanks);
        /* A bare number is seconds, but not as the end of 1h30, which looks like minutes. */
        int64_t unit = !*at && start == text ? SECOND : read_unit(&at);
        if (!valid || !unit)
            return error_create(EINVAL,
                                "'%s' is not a duration; write it like 30, 1.5s, 500ms, "
                                "10m or 1h30m",
                                text);
        total += number * (double)unit;
        start = at + strspn(at, blanks);
    } while (*start);

    if (total >= (double)LONGEST_DURATION)
        *ret = LONGEST_DURATION;
    else
        *ret = total > 0 && total < 1 ? 1 : llround(total);
    return NULL;
}
