/* Shortens printable text to a number of columns, keeping its most telling part. */
#pragma once

#include "base/arena.h"

/* Cuts the start, at a scope or a word if one is near: "…::move_entries_to". */
const char *fit_end(struct arena *arena, const char *text, int width);

/* "Lock Account.lock@0x7f51980df5c0" loses digits of its address before letters of its name. */
const char *fit_object(struct arena *arena, const char *text, int width);

/* The function gives way to the source line, which may be empty. */
const char *fit_place(struct arena *arena, const char *function, const char *source, int width);
