/* The description of the terminal. It is apart because <term.h> defines `lines` and `columns`. */
#pragma once

#include <stddef.h>

/*
 * The type to give newterm(): $TERM if the system describes it, and otherwise an ANSI terminal of
 * our own, since containers often have no terminfo files.
 */
const char *terminfo_choose(void);

/* After newterm(): the bytes that put the screen back as it was. Returns how many there are. */
size_t terminfo_farewell(char *buffer, size_t size);
