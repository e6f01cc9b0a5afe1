#include "inspector/explain/splice.h"

#include <sys/param.h>

#include "unwind/dwarf/source.h"
#include "unwind/symbols/symbols.h"

/* Without managed frames to take their place, an interpreter's frames are all that there is. */
static bool is_folded_away(const struct thread *party, size_t index,
                           const struct code_location *location)
{
    struct process *process = party->process;

    return party->managed && !party->stack->frames[index].signal_return &&
           process_classify_frame(process, stack_module(process->space, party->stack, index),
                                  location->count ? &location->frames[location->count - 1]
                                                  : NULL) == FRAME_INTERPRETER;
}

bool splice_next(struct splice *splice)
{
    const struct thread *party = splice->party;
    const struct managed_frame *managed =
        party->managed && splice->next_managed < party->managed->frames.count
            ? &party->managed->frames.items[splice->next_managed]
            : NULL;
    size_t end = managed ? MIN(managed->native, party->stack->count) : party->stack->count;

    splice->number += splice->width;
    while (splice->next_native < end) {
        size_t index = splice->next_native++;
        const struct code_location *location =
            space_locate(party->process->space, party->stack->frames[index].code);
        if (index < splice->replaced_below || is_folded_away(party, index, location))
            continue;
        splice->frame = (struct frame_reference){ REFERS_TO_NATIVE, index };
        splice->width = location->count;
        return true;
    }
    if (!managed)
        return false;
    splice->replaced_below = MAX(splice->replaced_below, end + managed->replaces);
    splice->frame = (struct frame_reference){ REFERS_TO_MANAGED, splice->next_managed++ };
    splice->width = 1;
    return true;
}

size_t shown_frame_number(const struct thread *party, struct frame_reference frame)
{
    size_t number = 0;

    for (struct splice at = { .party = party }; splice_next(&at);) {
        bool is_past = frame.kind == REFERS_TO_MANAGED
                           ? at.frame.kind == frame.kind && at.frame.index > frame.index
                           : at.next_native > frame.index + (at.frame.kind == REFERS_TO_NATIVE);
        if (is_past)
            break;
        number = at.number + at.width - 1;
        if (at.frame.kind == frame.kind && at.frame.index == frame.index)
            break;
    }
    return number;
}
