#include "unwind/stack/cfi.h"

#include <dwarf.h>

#include "base/alloc.h"
#include "unwind/dwarf/debug_info.h"

/* libdw spells every rule as an expression. The common ones are quicker as sums. */
static struct recipe compile(struct arena *arena, const Dwarf_Op *operations, size_t count)
{
    struct expression expression = { operations, count };

    if (count == 0)
        return (struct recipe){ .kind = RECIPE_NONE };
    if (expression_register(expression) != REGISTER_NONE)
        return recipe_sum(expression_register(expression), 0);
    if (count == 1 && operations[0].atom == DW_OP_bregx && operations[0].number < REGISTER_COUNT)
        return recipe_saved_at(operations[0].number, (int64_t)operations[0].number2);
    if (operations[0].atom == DW_OP_call_frame_cfa) {
        bool is_value = operations[count - 1].atom == DW_OP_stack_value;
        bool has_offset = count > 1 && operations[1].atom == DW_OP_plus_uconst;
        int64_t offset = has_offset ? (int64_t)operations[1].number : 0;
        if (count == 1U + is_value + has_offset)
            return is_value ? recipe_sum(BASE_CFA, offset) : recipe_saved_at(BASE_CFA, offset);
    }
    expression.operations = arena_copy(arena, operations, count * sizeof *operations);
    return (struct recipe){ .kind = RECIPE_EXPRESSION, .expression = expression };
}

static bool read_recipe(struct arena *arena, Dwarf_Frame *row, int column, struct recipe *ret)
{
    Dwarf_Op room[3], *operations;
    size_t count;

    if (dwarf_frame_register(row, column, room, &operations, &count) != 0)
        return false;
    if (operations)
        *ret = compile(arena, operations, count);
    else
        *ret = recipe_sum(column, 0);
    return operations || column < REGISTER_COUNT;
}

static bool read_rule(struct arena *arena, const struct arch *arch, Dwarf_Frame *row,
                      struct frame_rule *rule)
{
    int column = dwarf_frame_info(row, NULL, NULL, &rule->signal_return);
    Dwarf_Op *operations;
    size_t count;

    if (column < 0 || dwarf_frame_cfa(row, &operations, &count) != 0 || count == 0 ||
        !read_recipe(arena, row, column, &rule->return_address))
        return false;
    rule->cfa = compile(arena, operations, count);
    if (rule->cfa.kind == RECIPE_SAVED_AT_SUM)
        rule->cfa.kind = RECIPE_SUM;
    for (int number = 0; number < arch->register_count; number++) {
        struct recipe recipe;
        if (!rule->signal_return && !(arch->callee_saved >> number & 1))
            continue;
        if (!read_recipe(arena, row, number, &recipe))
            return false;
        /* libdw's defaults for x86_64 call rbx undefined, and rax preserved in its place. */
        if (recipe.kind == RECIPE_NONE && !rule->signal_return)
            recipe = recipe_sum(number, 0);
        if (number != arch->stack_pointer || recipe.kind != RECIPE_SUM || recipe.offset ||
            recipe.base != BASE_CFA)
            rule_restore(rule, number, recipe);
    }
    return true;
}

static const struct frame_rule *look_up(struct module *module, Dwarf_CFI *table, uint64_t address)
{
    struct arena *arena = &module->image->arena;
    CLEANUP(free_pointer) Dwarf_Frame *row = NULL;
    struct frame_rule rule = { 0 };

    if (!table || dwarf_cfi_addrframe(table, address, &row) != 0 ||
        !read_rule(arena, module->space->source.arch, row, &rule))
        return NULL;
    return rule_keep(arena, &rule);
}

const struct frame_rule *module_cfi_rule(struct module *module, uint64_t address)
{
    static const char absent;
    struct image *image = module->image;

    address -= module->bias;
    const void *rule = map_get(&image->cfi_rules, address);
    if (rule)
        return rule == &absent ? NULL : rule;
    if (!image->eh_frame_loaded)
        image->eh_frame = dwarf_getcfi_elf(image->file->elf);
    image->eh_frame_loaded = true;

    rule = look_up(module, image->eh_frame, address);
    struct debug_info *info = rule ? NULL : module_debug_info(module);
    if (info)
        rule = look_up(module, dwarf_getcfi(debug_info_dwarf(info)), address);
    map_put(&image->arena, &image->cfi_rules, address, rule ?: &absent);
    return rule;
}
