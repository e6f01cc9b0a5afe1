/* Taking over the terminal, and giving it back however the program ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CONTROL(letter) ((letter)&0x1f)

/* Beside ncurses' KEY_ codes and plain bytes. */
enum {
    KEY_ESCAPE = 0x1b,
    KEY_NONE = -1,
    KEY_INTERRUPT = -2, /* Ctrl-C */
    KEY_HANGUP = -3,    /* the terminal is gone */
};

struct error *terminal_start(bool color) MUST_CHECK;
void terminal_stop(void);

/* Gives KEY_NONE if no key comes within about `patience` nanoseconds. */
int terminal_read_key(int64_t patience);

/* While held, Ctrl-Z and resizing wait: stopping then could leave a target frozen. */
void terminal_hold_signals(bool held);
