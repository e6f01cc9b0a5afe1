/*
 * Calls that compilers make where x86_64 has one instruction. The analysis expects an atomic
 * operation in the function that makes it, and a caller keeps values in registers across the call
 * for a thread-local's place, which any other call would lose.
 */
#include "aarch64/decoding.h"

static const uint32_t ret = 0xd65f03c0;

/* One that cannot be read is 0, which matches nothing. */
static struct arm_decoding word_at(const struct memory *memory, uint64_t address)
{
    uint32_t word;

    return (struct arm_decoding){ .address = address,
                                  .word = memory_read_u32(memory, address, &word) ? word : 0 };
}

static bool matches_at(const struct memory *memory, uint64_t address, uint32_t mask, uint32_t bits)
{
    return (word_at(memory, address).word & mask) == bits;
}

/* Past a bti, or the nop that stands for one. */
static uint64_t skip_hint(const struct memory *memory, uint64_t function)
{
    return matches_at(memory, function, 0xfffff01f, 0xd503201f) ? function + 4 : function;
}

/*
 * The helpers of libgcc and compiler-rt test a flag, and then run either one LSE instruction or a
 * loop to the same effect. They go by their shape, since a stripped library has no names for them.
 */
static uint32_t outline_atomic(const struct memory *memory, uint64_t function)
{
    uint64_t start = skip_hint(memory, function);
    struct arm_decoding atomic = word_at(memory, start + 12);
    bool is_helper = matches_at(memory, start, 0x9f00001f, 0x90000010) &&     /* adrp x16 */
                     matches_at(memory, start + 4, 0xffc003ff, 0x39400210) && /* ldrb w16, [x16] */
                     word_at(memory, start + 8).word == 0x34000070 && /* cbz w16, the loop */
                     word_at(memory, start + 16).word == ret;
    bool is_atomic = arm_matches(&atomic, 0x3fa07c00, 0x08a07c00) || /* cas */
                     arm_matches(&atomic, 0x3f200c00, 0x38200000);   /* swp, ldadd and its kin */

    return is_helper && is_atomic ? atomic.word : 0;
}

/* The call through a TLS descriptor, if the loader has given the variable a fixed offset. */
static uint32_t tls_offset(const struct memory *memory, const struct arm_decoding *call)
{
    const uint32_t load_offset = 0xf9400400; /* ldr x0, [x0, 8] */
    struct arm_decoding page = word_at(memory, call->address - 12);
    struct arm_decoding load = word_at(memory, call->address - 8);
    uint32_t into_page = arm_field(&load, 10, 12) * 8;
    uint64_t function;

    /* adrp x0; ldr xN, [x0, into_page]; add x0, x0, into_page; blr xN */
    if (!arm_matches(&page, 0x9f00001f, 0x90000000) ||
        !arm_matches(&load, 0xffc003ff, 0xf9400000 | arm_field(call, 5, 5)) ||
        word_at(memory, call->address - 4).word != (0x91000000 | into_page << 10))
        return 0;

    uint64_t pages = (uint64_t)arm_signed_field(&page, 5, 19) * 4 + arm_field(&page, 29, 2);
    if (!memory_read_u64(memory, (((page.address >> 12) + pages) << 12) + into_page, &function))
        return 0;
    function = skip_hint(memory, function);
    return word_at(memory, function).word == load_offset &&
                   word_at(memory, function + 4).word == ret
               ? load_offset
               : 0;
}

void aarch64_inline_helper(const struct memory *memory, uint64_t address, uint8_t *bytes,
                           size_t size)
{
    struct arm_decoding call = { .address = address };
    uint32_t body = 0;

    if (size < sizeof call.word)
        return;
    memcpy(&call.word, bytes, sizeof call.word);
    if (arm_matches(&call, 0xfc000000, 0x94000000)) /* bl */
        body = outline_atomic(memory, (uint64_t)arm_relative(&call, 0, 26).offset);
    else if (arm_matches(&call, 0xfffffc1f, 0xd63f0000)) /* blr */
        body = tls_offset(memory, &call);
    if (body)
        memcpy(bytes, &body, sizeof body);
}
