#include "base/strings.h"

#include <string.h>

bool string_is(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

bool string_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool string_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool string_contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

/* Every frame of every stack meets dozens of patterns, and fnmatch took a fifth of a dump. */
static bool matches_pattern(const char *text, const char *pattern, const char *end)
{
    const char *after_star = NULL, *retry = NULL;

    while (*text) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (pattern < end && *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

bool string_matches(const char *text, const char *patterns)
{
    while (text && patterns && *patterns) {
        const char *end = strchrnul(patterns, ' ');

        if (matches_pattern(text, patterns, end))
            return true;
        patterns = end + (*end == ' ');
    }
    return false;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
