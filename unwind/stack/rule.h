/* How to get from the registers at one pc to the caller's, whether tables or the code told us. */
#pragma once

#include "base/arena.h"
#include "unwind/cpu/arch.h"
#include "unwind/dwarf/expression.h"

enum { BASE_CFA = REGISTER_COUNT };

struct recipe {
    enum { RECIPE_NONE, RECIPE_SUM, RECIPE_SAVED_AT_SUM, RECIPE_EXPRESSION } kind;
    uint8_t base; /* the sum is this register, or BASE_CFA, plus the offset */
    uint8_t target;
    int64_t offset;
    struct expression expression;
};

struct frame_rule {
    struct recipe cfa;
    struct recipe return_address; /* RECIPE_NONE in a thread's outermost frame */
    uint32_t unchanged;           /* a bit for each register */
    bool signal_return;
    bool from_entry; /* traced from the function's start, so no dead end has misled it */
    size_t count;
    struct recipe restored[REGISTER_COUNT]; /* only `count` exist in a kept rule */
};

static inline struct recipe recipe_sum(unsigned base, int64_t offset)
{
    return (struct recipe){ .kind = RECIPE_SUM, .base = base, .offset = offset };
}

static inline struct recipe recipe_saved_at(unsigned base, int64_t offset)
{
    return (struct recipe){ .kind = RECIPE_SAVED_AT_SUM, .base = base, .offset = offset };
}

/* A recipe of RECIPE_NONE leaves the register unknown. */
void rule_restore(struct frame_rule *rule, unsigned number, struct recipe recipe);
/* How that register is restored; or null. */
const struct recipe *rule_recipe_for(const struct frame_rule *rule, unsigned number);
/* A copy that takes no more room than it needs. */
const struct frame_rule *rule_keep(struct arena *arena, const struct frame_rule *rule);

/* Gives the CFA as a PLACE_VALUE, and fills `caller`; or says what it lacked. */
struct place rule_apply(const struct frame_rule *rule, const struct arch *arch,
                        const struct memory *memory, const struct registers *registers,
                        struct registers *caller);
