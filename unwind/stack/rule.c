#include "unwind/stack/rule.h"

void rule_restore(struct frame_rule *rule, unsigned number, struct recipe recipe)
{
    recipe.target = number;
    if (recipe.kind == RECIPE_SUM && recipe.base == number && recipe.offset == 0)
        rule->unchanged |= UINT32_C(1) << number;
    else if (recipe.kind != RECIPE_NONE)
        rule->restored[rule->count++] = recipe;
}

const struct recipe *rule_recipe_for(const struct frame_rule *rule, unsigned number)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->restored[i].target == number)
            return &rule->restored[i];
    return NULL;
}

const struct frame_rule *rule_keep(struct arena *arena, const struct frame_rule *rule)
{
    return arena_copy(arena, rule,
                      offsetof(struct frame_rule, restored) + rule->count * sizeof *rule->restored);
}

static struct place place_of(const struct recipe *recipe, const struct expression_context *context)
{
    struct place place = { recipe->kind == RECIPE_SUM ? PLACE_VALUE : PLACE_MEMORY,
                           recipe->offset };

    if (recipe->kind == RECIPE_EXPRESSION)
        return expression_evaluate(recipe->expression, context);
    if (recipe->kind == RECIPE_NONE)
        return (struct place){ PLACE_NONE, 0 };
    if (recipe->base != BASE_CFA && !register_known(context->registers, recipe->base))
        return (struct place){ PLACE_UNKNOWN_REGISTER, recipe->base };
    place.number +=
        recipe->base == BASE_CFA ? context->cfa : context->registers->value[recipe->base];
    return place;
}

static struct place value_of(const struct recipe *recipe, const struct expression_context *context)
{
    struct place place = place_of(recipe, context);
    uint64_t value;

    if (place.kind != PLACE_MEMORY)
        return place;
    return memory_read_u64(context->memory, place.number, &value)
               ? (struct place){ PLACE_VALUE, value }
               : (struct place){ PLACE_UNREADABLE, place.number };
}

struct place rule_apply(const struct frame_rule *rule, const struct arch *arch,
                        const struct memory *memory, const struct registers *registers,
                        struct registers *caller)
{
    struct expression_context context = { .memory = memory, .registers = registers };
    struct place cfa = place_of(&rule->cfa, &context);

    if (cfa.kind != PLACE_VALUE && cfa.kind != PLACE_MEMORY)
        return cfa;
    context.cfa = cfa.number;

    struct place pc = value_of(&rule->return_address, &context);
    if (pc.kind != PLACE_VALUE)
        return pc;
    *caller = *registers;
    caller->pc = pc.number;
    caller->known &= rule->unchanged;
    register_set(caller, arch->stack_pointer, context.cfa);
    for (size_t i = 0; i < rule->count; i++) {
        struct place value = value_of(&rule->restored[i], &context);
        if (value.kind == PLACE_VALUE)
            register_set(caller, rule->restored[i].target, value.number);
    }
    return (struct place){ PLACE_VALUE, context.cfa };
}
