/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, zero the rest, and offer each candidate. */
struct suggestion {
    const char *typed;
    const char *best; /* null while none is close enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
