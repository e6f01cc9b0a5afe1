#include "unwind/cpu/decode_cache.h"

#include <string.h>

/* The first is what aarch64's adrp rounds to. The second bounds the memory, to about 15 MB. */
enum { PAGE_BYTES = 4096, MOST_ENTRIES = 65536 };
enum { OPERANDS = 3 };

struct entry {
    const struct instruction *instruction;
    uint64_t address;
    /* A decoder does not tell which operands count from the pc. A second decoding shows them. */
    enum { DECODED_ONCE, MOVABLE, UNMOVABLE } state;
    uint32_t relative[OPERANDS]; /* a bit for each operation */
};

/* Most have one or two operations, so only those are kept. */
static struct instruction *keep(struct arena *arena, const struct instruction *instruction)
{
    return arena_copy(arena, instruction,
                      offsetof(struct instruction, operations) +
                          instruction->count * sizeof(struct operation));
}

static struct instruction *decode(const struct arch *arch, const uint8_t *bytes, size_t size,
                                  uint64_t address, struct arena *arena)
{
    struct instruction decoded;

    if (!size || !arch->decode(bytes, size, address, &decoded))
        decoded.length = decoded.count = 0;
    return keep(arena, &decoded);
}

static void compare(struct entry *entry, const struct instruction *other, uint64_t address)
{
    bool movable = other->count == entry->instruction->count;

    for (unsigned i = 0; movable && i < other->count; i++) {
        const struct operation *here = &entry->instruction->operations[i];
        const struct operation *there = &other->operations[i];
        const uint64_t moves[OPERANDS] = { (uint64_t)there->a.offset - here->a.offset,
                                           (uint64_t)there->b.offset - here->b.offset,
                                           (uint64_t)there->c.offset - here->c.offset };
        for (unsigned operand = 0; operand < OPERANDS; operand++) {
            movable &= !moves[operand] || moves[operand] == address - entry->address;
            entry->relative[operand] |= (uint32_t)(moves[operand] != 0) << i;
        }
    }
    entry->state = movable ? MOVABLE : UNMOVABLE;
}

static const struct instruction *move(const struct entry *entry, uint64_t address,
                                      struct arena *arena)
{
    if (!(entry->relative[0] | entry->relative[1] | entry->relative[2]))
        return entry->instruction;

    struct instruction *moved = keep(arena, entry->instruction);
    for (unsigned i = 0; i < moved->count; i++) {
        struct operation *operation = &moved->operations[i];
        struct operand *operands[OPERANDS] = { &operation->a, &operation->b, &operation->c };
        for (unsigned operand = 0; operand < OPERANDS; operand++)
            if (entry->relative[operand] >> i & 1)
                operands[operand]->offset =
                    (int64_t)(operands[operand]->offset + (address - entry->address));
    }
    return moved;
}

const struct instruction *decode_cached(struct decode_cache *cache, const struct arch *arch,
                                        const uint8_t *bytes, size_t size, uint64_t address,
                                        struct arena *arena)
{
    uint64_t key = hash_bytes(arch->elf_machine * PAGE_BYTES + address % PAGE_BYTES, bytes, size);
    struct entry *entry = cache ? map_get(&cache->by_bytes, key) : NULL;

    if (!entry && cache && cache->by_bytes.count < MOST_ENTRIES) {
        entry = arena_new(&cache->arena, struct entry);
        entry->instruction = decode(arch, bytes, size, address, &cache->arena);
        entry->address = address;
        map_put(&cache->arena, &cache->by_bytes, key, entry);
    }
    if (entry && entry->address == address)
        return entry->instruction;
    if (entry && entry->state == MOVABLE)
        return move(entry, address, arena);

    const struct instruction *instruction = decode(arch, bytes, size, address, arena);
    if (entry && entry->state == DECODED_ONCE)
        compare(entry, instruction, address);
    return instruction;
}
