/* Making untrusted bytes safe to show. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

/*
 * `text` as valid UTF-8 on one line, with nothing that a terminal would obey. Each byte of a
 * control character or of an invalid sequence becomes \xNN, or \n, \r or \t. Gives `text` itself
 * when that is already so; null stays null.
 */
const char *text_printable(struct arena *arena, const char *text);
/* The same, but control characters are kept: for formats that can quote them. */
const char *text_valid_utf8(struct arena *arena, const char *text);

/* Writes what text_printable() gives. Null writes nothing. */
void text_put(FILE *out, const char *text);
/* The same as XML or HTML, for an element's content or a quoted attribute. */
void text_put_markup(FILE *out, const char *text);

/* The length and code point of the valid UTF-8 sequence that starts `text`, or 0. */
size_t text_decode(const char *text, unsigned *code_ret);
