/* Puts holders, wakers and holds into words. */
#include "inspector/explain/explain.h"
#include "inspector/explain/splice.h"
#include "inspector/model/tasks.h"
#include "inspector/report/labels.h"

/* "its frame #3, flush," */
static const char *name_frame(const struct thread *party, struct frame_reference frame,
                              struct arena *arena)
{
    size_t number = shown_frame_number(party, frame);
    const char *function = frame.kind == REFERS_TO_MANAGED
                               ? party->managed->frames.items[frame.index].function
                               : stack_function(party->process->space, party->stack, frame.index);

    if (!function)
        return arena_printf(arena, "its frame #%zu", number);
    return arena_printf(arena, "its frame #%zu, %s,", number,
                        frame_brief_name(arena, &(struct report_frame){ .function = function }));
}

static const char *describe_evidence(const struct scene *scene, const struct holder *holder,
                                     struct arena *arena)
{
    const struct thread *party = holder_party(scene, holder);
    const char *text = arena_strdup(arena, holder->evidence);

    if (!text || !party)
        return text;
    if (holder->frame.kind)
        text = arena_printf(arena, "%s %s", name_frame(party, holder->frame, arena), text);

    const struct report_frame *site = explain_site(party->process, &holder->site, arena);
    if (site)
        text = site->file ? arena_printf(arena, "%s at %s", text, frame_source(arena, site))
                          : arena_printf(arena, "%s in %s", text, frame_brief_name(arena, site));
    return holder->aside ? arena_printf(arena, "%s, %s", text, holder->aside) : text;
}

struct report_holder_list explain_holders(const struct process *waiter,
                                          const struct holder_list *holders, struct arena *arena)
{
    struct report_holder_list shown = { 0 };

    list_each(holder, holders) {
        const struct thread *party = holder_party(waiter->scene, holder);
        list_add(arena, &shown,
                 (struct report_holder){
                     .pid = holder->pid,
                     .tid = holder->tid,
                     .task = party && party->task ? party->task->facts.id : holder->task,
                     .alive = holder->alive,
                     .confidence = holder->confidence,
                     .evidence = describe_evidence(waiter->scene, holder, arena) });
    }
    return shown;
}

void explain_holds(const struct thread *party, struct arena *arena, struct report_thread *ret)
{
    list_each(hold, &party->holds)
        list_add(
            arena, &ret->holds,
            (struct report_hold){ .name = arena_strdup(arena, hold->name),
                                  .address = hold->address,
                                  .taken_at = explain_site(party->process, &hold->taken_at, arena),
                                  .leaked = hold->leaked });
}
