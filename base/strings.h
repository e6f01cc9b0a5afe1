/* Questions about strings. A null `text` matches nothing. */
#pragma once

#include <stdbool.h>

bool string_is(const char *text, const char *other);
bool string_starts_with(const char *text, const char *prefix);
bool string_ends_with(const char *text, const char *suffix);
bool string_contains(const char *text, const char *part);

/* Whether `text` fits one of the space-separated `patterns`, in which `*` is any run of text. */
bool string_matches(const char *text, const char *patterns);

/* What follows the last slash. */
const char *path_base_name(const char *path);
