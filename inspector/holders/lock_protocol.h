/* What acquiring and releasing look like in one family of locks. */
#pragma once

#include "unwind/cpu/emulator.h"

struct lock_protocol {
    unsigned size; /* of the word */
    /* Whether a write that takes the word from one value to the other gives up a hold. */
    bool (*releases)(uint64_t before, uint64_t after);
    /* Optional: functions, as for string_matches, that do so to their first argument. */
    const char *release_calls, *acquire_calls;
    uint64_t when_free;
    /* Optional: the word with one hold and no waiter, for each kind of hold. */
    uint64_t when_held[2];
};

struct lock_target {
    const struct lock_protocol *protocol;
    uint64_t object, word; /* the address that calls are given, and the one that they write */
};

/*
 * A pointer up to this many bytes below a lock's word is taken to be to the object that contains
 * the lock. It is a trade: a larger value finds more wrappers, and spends more on unrelated calls.
 */
enum { LOCK_OFFSET_LIMIT = 256 };

/* Releases by writing zero to a 32-bit word, as most locks do. */
extern const struct lock_protocol zero_when_free;
bool releases_to_zero(uint64_t before, uint64_t after);

enum lock_write {
    WRITE_ACQUIRES, /* or writes an unknown value, which must not count as a release */
    WRITE_RELEASES,
    WRITE_UNDECIDED, /* the next write will tell */
};

bool writes_lock_word(const struct lock_target *target, const struct access *access);
/* For such a write. The old value is what a compare-and-swap expects, or else is in `memory`. */
enum lock_write classify_lock_write(const struct lock_target *target, const struct memory *memory,
                                    const struct access *access);
