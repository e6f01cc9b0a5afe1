/* Who has a lock or would end a wait, and the evidence. explain/ puts it into sentences. */
#pragma once

#include "inspector/report/report.h"

/* A frame of a party's `stack` or `managed` stack. Only explain/ knows its number in the report. */
struct frame_reference {
    enum { REFERS_TO_NO_FRAME, REFERS_TO_NATIVE, REFERS_TO_MANAGED } kind;
    size_t index;
};

/* A place in the user's code: a native address to look up, or else a line. Zeroed if unknown. */
struct source_site {
    uint64_t code;
    const char *function, *file;
    int line;
};

/* A holder, a candidate or a waker. Its strings must last for the look. */
struct holder {
    pid_t pid, tid;
    int64_t task; /* if this and `tid` are both 0, it is any party of the process */
    bool alive;
    enum confidence confidence;

    /* These make one sentence: "[its frame #3, flush,] EVIDENCE [at log.c:88][, ASIDE]". */
    struct frame_reference frame;
    const char *evidence; /* "releases this lock next"; for a waker, "would signal it" */
    struct source_site site;
    const char *aside; /* "after its join" */
};

struct holder_list LIST_OF(struct holder);

/* A lock in a party's `holds`: it has it, whether or not anyone waits for it. */
struct hold {
    uint64_t address;
    const char *name; /* null to have it named as its waiters or its variable name it */
    struct frame_reference release; /* the frame that will release it */
    struct source_site taken_at;
    bool leaked; /* the lock records this owner, and it is shown that no frame will release it */
};

struct hold_list LIST_OF(struct hold);
