#include "inspector/holders/holds/acquires.h"

#include "base/strings.h"

bool user_lines_equal(const struct user_line *a, const struct user_line *b)
{
    return a->frame == b->frame && a->site.line == b->site.line &&
           (a->site.file == b->site.file || string_is(a->site.file, b->site.file));
}

/* The index, or the count if there is none. */
static size_t find_twin(const struct acquires *acquires, const struct acquire *acquire)
{
    size_t i = 0;

    while (i < acquires->count && (acquires->items[i].lock != acquire->lock ||
                                   !user_lines_equal(&acquires->items[i].line, &acquire->line)))
        i++;
    return i;
}

static void remove_at(struct acquires *acquires, size_t index)
{
    memmove(&acquires->items[index], &acquires->items[index + 1],
            (--acquires->count - index) * sizeof *acquires->items);
}

void acquires_add(struct acquires *acquires, struct acquire acquire)
{
    size_t twin = find_twin(acquires, &acquire);

    if (twin < acquires->count) {
        if (acquires->items[twin].fates == FATE_HELD)
            acquire.fates = FATE_HELD;
        remove_at(acquires, twin);
    }
    /* To get the lock here, it must have let go of what it only may have held. */
    if (acquire.lock && acquire.fates == FATE_HELD)
        for (size_t i = 0; i < acquires->count; i++)
            if (acquires->items[i].lock == acquire.lock && acquires->items[i].fates != FATE_HELD)
                acquires->items[i].fates = FATE_RELEASED;
    for (size_t i = 0; acquires->count == MOST_ACQUIRES && i < acquires->count; i++)
        if (!(acquires->items[i].fates & FATE_HELD))
            remove_at(acquires, i);
    if (acquires->count < MOST_ACQUIRES)
        acquires->items[acquires->count++] = acquire;
    else
        acquires->overflowed = true;
}

/* Those that some ways bypass go together, since they are alternatives or a trylock's. */
static bool release_latest(struct acquires *acquires, uint64_t lock)
{
    struct acquire *certain = NULL;
    size_t held = 0;
    bool released = false;

    for (size_t i = 0; i < acquires->count; i++) {
        struct acquire *acquire = &acquires->items[i];
        if (acquire->lock != lock || !(acquire->fates & FATE_HELD))
            continue;
        if (acquire->fates == FATE_HELD) {
            certain = acquire;
            held++;
        } else {
            acquire->fates = FATE_RELEASED;
            released = true;
        }
    }
    if (!certain || released)
        return released;
    /* Without addresses it may be any of them: a walk along a list releases the older lock. */
    if (!lock && held > 1) {
        for (size_t i = 0; i < acquires->count; i++)
            if (!acquires->items[i].lock)
                acquires->items[i].fates |= FATE_RELEASED;
    } else {
        certain->fates = FATE_RELEASED;
    }
    return true;
}

void acquires_release(struct acquires *acquires, uint64_t lock)
{
    if (release_latest(acquires, lock))
        return;
    if (lock)
        release_latest(acquires, 0);
    else
        acquires_doubt(acquires);
}

void acquires_doubt(struct acquires *acquires)
{
    for (size_t i = 0; i < acquires->count; i++)
        acquires->items[i].fates |= FATE_RELEASED;
}

void acquires_doubt_lock(struct acquires *acquires, uint64_t lock)
{
    for (size_t i = 0; i < acquires->count; i++)
        if (acquires->items[i].lock == lock)
            acquires->items[i].fates |= FATE_RELEASED;
}

const struct acquire *acquires_find(const struct acquires *acquires, uint64_t lock)
{
    for (size_t i = acquires->count; i-- > 0;)
        if (acquires->items[i].lock == lock && acquires->items[i].fates & FATE_HELD)
            return &acquires->items[i];
    return NULL;
}

bool acquires_merge(struct acquires *acquires, const struct acquires *other)
{
    bool changed = false, overflowed = other->overflowed;

    for (size_t i = 0; i < acquires->count; i++) {
        struct acquire *own = &acquires->items[i];
        size_t twin = find_twin(other, own);
        uint8_t fates = twin < other->count ? other->items[twin].fates : FATE_BYPASSED;
        changed |= fates & ~own->fates;
        own->fates |= fates;
    }
    for (size_t i = 0; i < other->count; i++) {
        struct acquire theirs = other->items[i];
        if (find_twin(acquires, &theirs) < acquires->count)
            continue;
        if (acquires->count == MOST_ACQUIRES) {
            overflowed |= theirs.fates & FATE_HELD;
            continue;
        }
        theirs.fates |= FATE_BYPASSED;
        acquires->items[acquires->count++] = theirs;
        changed = true;
    }
    changed |= overflowed && !acquires->overflowed;
    acquires->overflowed |= overflowed;
    return changed;
}
