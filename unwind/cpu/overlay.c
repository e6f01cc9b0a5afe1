#include "unwind/cpu/overlay.h"

#include <sys/param.h>

enum {
    WORD_BYTES = 8,
    BRANCH_BITS = 2,       /* a store copies a node on each level, and this makes that cheapest */
    LONGEST_BY_WORDS = 64, /* the widest register; a longer store starts a layer */
    MOST_LAYERS = 64,      /* a load may search them all; past this, all of memory is unknown */
};

/* An aligned word, and a node of a tree that branches on the bits of the word's hash. */
struct stored_word {
    uint64_t address, bits;
    uint64_t stored, known; /* masks of `bits` */
    const struct stored_word *children[1 << BRANCH_BITS];
};

/* Newest first: `words`, then a range that was made unknown, then the older layers. */
struct overlay {
    const struct stored_word *words;
    uint64_t unknown_start, unknown_size;
    const struct overlay *older;
    unsigned older_count;
};

/* No two words share a hash, which bounds the depth of a tree. */
static uint64_t hash_of(uint64_t address)
{
    return address / WORD_BYTES * UINT64_C(0x9e3779b97f4a7c15);
}

static unsigned next_branch(uint64_t *hash)
{
    unsigned branch = *hash >> (64 - BRANCH_BITS);

    *hash <<= BRANCH_BITS;
    return branch;
}

static const struct stored_word *find_word(const struct stored_word *word, uint64_t address)
{
    uint64_t hash = hash_of(address);

    while (word && word->address != address)
        word = word->children[next_branch(&hash)];
    return word;
}

/* Bytes from some address on, with the same masks as a word has. */
struct stored_bytes {
    uint64_t bits, stored, known;
};

/* `size` bytes that lie within one word. */
static struct stored_bytes find_bytes(const struct overlay *layer, uint64_t address, unsigned size)
{
    unsigned into = address % WORD_BYTES;
    uint64_t wanted = low_bytes(UINT64_MAX, size);
    struct stored_bytes found = { 0 };

    for (; layer && found.stored != wanted; layer = layer->older) {
        const struct stored_word *word = find_word(layer->words, address - into);
        if (word) {
            uint64_t fresh = word->stored >> 8 * into & wanted & ~found.stored;
            found.bits |= word->bits >> 8 * into & fresh;
            found.known |= word->known >> 8 * into & fresh;
            found.stored |= fresh;
        }
        for (unsigned i = 0; layer->unknown_size && i < size; i++)
            if (address + i - layer->unknown_start < layer->unknown_size)
                found.stored |= UINT64_C(0xff) << 8 * i;
    }
    return found;
}

struct value overlay_load(const struct overlay *overlay, const struct memory *memory,
                          uint64_t address, unsigned size)
{
    unsigned first = MIN(size, WORD_BYTES - address % WORD_BYTES);
    uint64_t beneath = 0;

    if (size > WORD_BYTES)
        return (struct value){ 0 };
    struct stored_bytes found = find_bytes(overlay, address, first);
    if (first < size) {
        struct stored_bytes rest = find_bytes(overlay, address + first, size - first);
        found.bits |= rest.bits << 8 * first;
        found.stored |= rest.stored << 8 * first;
        found.known |= rest.known << 8 * first;
    }
    if (found.known != found.stored ||
        (found.stored != low_bytes(UINT64_MAX, size) &&
         !(memory && memory_read_sized(memory, address, size, &beneath))))
        return (struct value){ 0 };
    return (struct value){ found.bits | (beneath & ~found.stored), true };
}

/* Stores `size` bytes that lie within one word, by copying the nodes that lead to it. */
static void store_bytes(const struct stored_word **link, struct arena *arena, uint64_t address,
                        unsigned size, struct value value)
{
    unsigned into = address % WORD_BYTES;
    uint64_t mask = low_bytes(UINT64_MAX, size) << 8 * into, hash = hash_of(address);
    uint64_t known = value.known ? mask : 0, bits = value.bits << 8 * into & known;
    const struct stored_word *old = find_word(*link, address - into);
    struct stored_word *word;

    /* Calls store the same things in the same places again and again. */
    if (old && (old->stored & mask) == mask && (old->known & mask) == known &&
        (old->bits & mask) == bits)
        return;
    for (;; link = &word->children[next_branch(&hash)]) {
        word = arena_new(arena, struct stored_word);
        *word = *link ? **link : (struct stored_word){ .address = address - into };
        *link = word;
        if (word->address == address - into)
            break;
    }
    word->bits = (word->bits & ~mask) | bits;
    word->known = (word->known & ~mask) | known;
    word->stored |= mask;
}

static struct overlay layer_over(const struct overlay *older, uint64_t address, uint64_t size)
{
    if (older && older->older_count == MOST_LAYERS)
        return (struct overlay){ .unknown_size = UINT64_MAX };
    return (struct overlay){ NULL, address, size, older, older ? older->older_count + 1 : 0 };
}

const struct overlay *overlay_store(const struct overlay *overlay, struct arena *arena,
                                    uint64_t address, uint64_t size, struct value value)
{
    struct overlay next = overlay ? *overlay : (struct overlay){ 0 };

    if (size > LONGEST_BY_WORDS) {
        next = layer_over(overlay, address, size);
        return arena_copy(arena, &next, sizeof next);
    }
    value.known &= size <= WORD_BYTES;
    while (size) {
        unsigned part = MIN(size, WORD_BYTES - address % WORD_BYTES);
        store_bytes(&next.words, arena, address, part, value);
        value.bits >>= 8 * (part % WORD_BYTES);
        address += part;
        size -= part;
    }
    return overlay && next.words == overlay->words ? overlay
                                                   : arena_copy(arena, &next, sizeof next);
}
