#include "inspector/holders/lock_protocol.h"

/* The usual futex mutex has three states: 0 is free, and these are the other two. */
enum { HELD = 1, HELD_WITH_WAITERS = 2 };

bool releases_to_zero(uint64_t before, uint64_t after)
{
    return before && !after;
}

const struct lock_protocol zero_when_free = { .size = 4,
                                              .releases = releases_to_zero,
                                              .when_held = { HELD } };

bool writes_lock_word(const struct lock_target *target, const struct access *access)
{
    return access->kind >= ACCESS_STORE && access->address == target->word;
}

enum lock_write classify_lock_write(const struct lock_target *target, const struct memory *memory,
                                    const struct access *access)
{
    uint64_t before = access->expected.bits, after = access->written.bits;

    if (!access->written.known)
        return WRITE_ACQUIRES;
    if (!access->expected.known)
        memory_read_sized(memory, access->address, target->protocol->size, &before);
    if (target->protocol->releases(before, after))
        return WRITE_RELEASES;
    /*
     * An unlock that decrements writes this, and then 0. A lock that exchanges writes it too, and
     * then 2. See tests/cases/locks/three_state_futex.c.
     */
    return before == HELD_WITH_WAITERS && after == HELD ? WRITE_UNDECIDED : WRITE_ACQUIRES;
}
