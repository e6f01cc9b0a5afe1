/* The order and the numbers of a party's native and managed frames, as a report shows them. */
#pragma once

#include "inspector/model/scene.h"

/* Start with `(struct splice){ .party = party }`. */
struct splice {
    const struct thread *party;
    struct frame_reference frame; /* the current one */
    size_t number;                /* that it has in the report */
    size_t width; /* how many frames it makes there, since each inlined call is one */

    size_t next_native, next_managed;
    size_t replaced_below; /* the native frames before this index have been replaced */
};

/* Moves outwards to the next frame that is shown. False at the end. */
bool splice_next(struct splice *splice);

/*
 * A frame's number in the report: with inlining, that of the function that has the code. A native
 * frame that is left out gets the number of the last one shown before it, which stands for it.
 */
size_t shown_frame_number(const struct thread *party, struct frame_reference frame);
