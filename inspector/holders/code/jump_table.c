#include "inspector/holders/code/jump_table.h"

#include "unwind/symbols/symbols.h"

enum {
    MOST_ENTRIES = 512, /* twice the values of a byte, on which the largest switches are made */
    LONGEST_BLOCK =
        32, /* the look-up takes up to 8 instructions, and others are moved among them */
};

void table_bound_update(struct table_bound *bound, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->count; i++) {
        const struct operation *operation = &instruction->operations[i];
        bool checks_range = operation->kind == OP_JUMP && operation->condition >= IF_BELOW &&
                            operation->condition <= IF_NOT_ABOVE;
        if (operation->kind == OP_COMPARE)
            bound->compared_with = operation->b.slot == REGISTER_NONE ? operation->b.offset : 0;
        else if (checks_range && bound->compared_with)
            bound->entries = bound->compared_with + (operation->condition >= IF_ABOVE);
        else if (operation->kind >= OP_JUMP && operation->kind <= OP_CALL &&
                 (operation->kind != OP_JUMP || operation->condition != IF_ALWAYS))
            bound->entries = 0;
    }
}

/* Runs the block as if every unknown value were `index`. The table's address is never unknown. */
static struct value target_for(const struct thread_view *view, struct arena *arena,
                               struct emulator emulator, uint64_t index)
{
    struct step step = { .flow = FLOW_NEXT };

    for (int i = 0; i < LONGEST_BLOCK && step.flow == FLOW_NEXT; i++) {
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (!emulator_get(&emulator, number).known)
                emulator_set(&emulator, number, (struct value){ index, true });
        emulator_step(&emulator, &view->process->code, &view->memory, arena, &step);
    }
    return step.flow == FLOW_INDIRECT ? step.target : (struct value){ 0 };
}

struct jump_targets find_jump_targets(const struct thread_view *view, struct arena *arena,
                                      const struct emulator *block, const struct table_bound *bound,
                                      uint64_t start, uint64_t end)
{
    bool bounded = bound->entries && bound->entries <= MOST_ENTRIES;
    struct jump_targets targets = { 0 };

    for (uint64_t index = 0; index < (bounded ? bound->entries : MOST_ENTRIES); index++) {
        struct value target = target_for(view, arena, *block, index);
        bool inside = start && target.bits >= start && target.bits < end;
        uint64_t other_start, other_end;
        /* A rare case may lie in a part of its own. Without a bound, that looks like the end. */
        if (!target.known ||
            !(inside || (bounded && space_function_bounds(view->process->space, target.bits,
                                                          &other_start, &other_end))))
            return bounded ? (struct jump_targets){ 0 } : targets;
        list_add(arena, &targets, target.bits);
    }
    return targets;
}
