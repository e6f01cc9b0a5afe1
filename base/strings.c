#include "base/strings.h"

#include <fnmatch.h>
#include <stdio.h>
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

bool string_matches(const char *text, const char *patterns)
{
    while (text && patterns && *patterns) {
        char pattern[128];
        int length = (int)strcspn(patterns, " ");

        snprintf(pattern, sizeof pattern, "%.*s", length, patterns);
        if (fnmatch(pattern, text, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

const char *path_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
