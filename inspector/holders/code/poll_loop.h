/* What a spinning thread waits for, found by emulating one turn of its loop. */
#pragma once

#include "inspector/model/scene.h"

struct polled_word {
    uint64_t address;
    unsigned size;
    bool atomic;  /* the loop tries to write it, as a lock's would */
    size_t frame; /* whose code the loop is */
    /* That frame's, when it is next about to try the word. The pc is 0 if that was not seen. */
    struct registers next_try;
};

/* False if none of the innermost frames is in a short loop that reads shared memory. */
bool find_polled_word(struct thread *thread, struct polled_word *ret);

/*
 * Whether a spinner, if it found `when_free` in the word, would take it, let it go and try for it
 * again so soon that a sample would hardly ever show it elsewhere.
 */
bool comes_straight_back(struct thread *thread, uint64_t word, unsigned size, uint64_t when_free);
