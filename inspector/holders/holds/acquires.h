/* The acquires that lie on the ways to one place in the code, and what has become of each. */
#pragma once

#include "inspector/holders/lock_protocol.h"
#include "inspector/model/holder.h"

/* A line of the user's code, in a function that one of the thread's frames is still running. */
struct user_line {
    size_t frame;
    struct source_site site; /* zeroed if unknown */
};

bool user_lines_equal(const struct user_line *a, const struct user_line *b);

/* What a way to that place can have done with an acquire. */
enum { FATE_HELD = 1, FATE_BYPASSED = 2, FATE_RELEASED = 4 };

struct acquire {
    uint64_t lock; /* 0 if its address is unknown */
    const struct lock_protocol *protocol;
    struct user_line line;
    size_t frame;  /* whose code made it; a library's is further in than `line.frame` */
    uint8_t fates; /* of all the ways together */
};

enum { MOST_ACQUIRES = 24 };

struct acquires {
    size_t count;
    bool overflowed;                     /* so some are missing */
    struct acquire items[MOST_ACQUIRES]; /* oldest first */
};

void acquires_add(struct acquires *acquires, struct acquire acquire);
/* `lock` is 0 if unknown. */
void acquires_release(struct acquires *acquires, uint64_t lock);
/* For code that was not followed, and may have released anything. */
void acquires_doubt(struct acquires *acquires);
void acquires_doubt_lock(struct acquires *acquires, uint64_t lock);
/* The latest acquire of that lock that may be held, or null. */
const struct acquire *acquires_find(const struct acquires *acquires, uint64_t lock);
/* Adds the ways of `other`. True if that changed anything. */
bool acquires_merge(struct acquires *acquires, const struct acquires *other);
