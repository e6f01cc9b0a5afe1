#include "inspector/holders/holds/history.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/holders/holds/replay.h"
#include "inspector/model/library_code.h"
#include "unwind/symbols/symbols.h"

static bool is_users(const struct process *process, struct module *module,
                     const struct source_frame *source)
{
    return !is_linked_in_library(source) &&
           process_classify_frame(process, module, source) == FRAME_UNKNOWN;
}

/* How many calls, from the outermost, the two places are in together. */
static size_t shared_calls(const struct code_location *a, const struct code_location *b)
{
    size_t shared = 1;

    for (; shared < a->count && shared < b->count; shared++) {
        const struct source_frame *in_a = &a->frames[a->count - shared];
        const struct source_frame *in_b = &b->frames[b->count - shared];
        if (in_a->line != in_b->line || !string_is(in_a[-1].function, in_b[-1].function))
            break;
    }
    return shared;
}

/*
 * A wrapper that took the lock has returned, inlined or not. So the line is that of the innermost
 * function of the user's that is still running. Null if this frame has none.
 */
static const struct source_frame *running_user_frame(struct process *process, uint64_t code,
                                                     uint64_t now)
{
    struct module *module = space_module_at(process->space, code);

    if (is_libc_code(process, code))
        return NULL;

    const struct code_location *location = space_locate(process->space, code);
    size_t running = location->count - shared_calls(location, space_locate(process->space, now));
    for (size_t i = running; i < location->count; i++)
        if (is_users(process, module, &location->frames[i]))
            return &location->frames[i];
    for (size_t i = running; i-- > 0;)
        if (is_users(process, module, &location->frames[i]))
            return &location->frames[i];
    return NULL;
}

static struct user_line find_user_line(const struct thread_view *view, size_t frame, uint64_t code)
{
    for (size_t i = frame; i < view->frames.count && i < MOST_FRAMES; i++) {
        uint64_t now = frame_code_address(&view->frames.items[i]);
        const struct source_frame *found =
            running_user_frame(view->process, i == frame ? code : now, now);
        /* Line 0 is how a compiler marks code that it has merged from several lines. */
        if (found)
            return (struct user_line){ i,
                                       { .function = found->function,
                                         .file = found->line ? found->file : NULL,
                                         .line = found->line } };
    }
    return (struct user_line){ .frame = frame };
}

static bool note_event(struct replay *replay, struct acquires *acquires, size_t frame,
                       uint64_t code, const struct lock_event *event)
{
    uint64_t lock = space_mapping_at(replay->view->process->space, event->lock) ? event->lock : 0;

    if (event->kind == EVENT_RELEASE)
        acquires_release(acquires, lock);
    else if (event->kind != EVENT_WAIT)
        acquires_add(acquires,
                     (struct acquire){
                         .lock = lock,
                         .protocol = event->protocol,
                         .line = find_user_line(replay->view, frame, code),
                         .frame = frame,
                         .fates = FATE_HELD | (event->kind == EVENT_TRY ? FATE_BYPASSED : 0),
                     });
    return true;
}

/* If the frame is in a known lock function: what that does, with the arguments in `caller`. */
static struct lock_event event_under_way(const struct replay *replay, const struct frame *frame,
                                         const struct emulator *caller)
{
    const struct process *process = replay->view->process;
    struct symbol symbol;

    if (!space_symbol_at(process->space, frame_code_address(frame), &symbol))
        return (struct lock_event){ 0 };
    return event_of_call(replay->awaited, symbol.name,
                         emulator_get(caller, process->arch->argument_registers[0]),
                         emulator_get(caller, process->arch->argument_registers[1]));
}

struct history find_history(const struct thread_view *view, const struct lock_targets *awaited,
                            struct step_budget *budget)
{
    struct replay replay = {
        .view = view, .awaited = awaited, .budget = budget, .on_event = note_event
    };
    struct replay_state *state = arena_new(&replay.arena, struct replay_state);
    struct history history = { .complete =
                                   view->frames.complete && view->frames.count <= MOST_FRAMES };
    bool in_lock_function = false;
    uint64_t target = 0;

    for (size_t i = MIN(view->frames.count, MOST_FRAMES); i-- > 0;) {
        const struct frame *frame = &view->frames.items[i];
        struct lock_event event = event_under_way(&replay, frame, &state->machine.emulator);
        if (event.kind == EVENT_WAIT && target)
            history.let_go = event.lock;
        in_lock_function = !frame->signal_return && (in_lock_function || event.kind);
        if (in_lock_function || frame->signal_return) {
            target = 0;
        } else if (!replay_to_pc(&replay, i, state, &target) && i + 1 < view->frames.count &&
                   !is_libc_code(view->process, frame_code_address(frame))) {
            acquires_doubt(&state->acquires);
            history.complete = false;
        }
        history.hidden_calls[i] = replay.unexplored;
        replay.unexplored = false;
    }
    history.acquires = state->acquires;
    if (view->frames.count)
        history.here = find_user_line(view, 0, frame_code_address(view->frames.items));
    arena_deinit(&replay.arena);
    return history;
}

struct future_search {
    struct replay replay;
    uint64_t lock;
    bool releases;
    struct later_releases *all; /* if it is no one lock that is sought */
};

static bool watch_lock(struct replay *replay, struct acquires *acquires, size_t frame,
                       uint64_t code, const struct lock_event *event)
{
    struct future_search *search = (struct future_search *)replay;
    bool lets_go = event->kind == EVENT_RELEASE || event->kind == EVENT_WAIT;

    (void)acquires;
    (void)frame;
    (void)code;
    replay->unexplored |= lets_go && !event->lock;
    search->releases |= lets_go && event->lock == search->lock;
    return event->lock != search->lock || event->kind == EVENT_TRY;
}

/* Replays the frames as the thread will return to them. Gives the one at which it stopped. */
static size_t replay_future(struct future_search *search)
{
    const struct thread_view *view = search->replay.view;
    size_t i = 0;

    for (; i < view->frames.count && i < MOST_FRAMES; i++) {
        const struct frame *frame = &view->frames.items[i];
        if (frame->signal_return || is_libc_code(view->process, frame_code_address(frame)))
            continue;
        if (!replay_from_pc(&search->replay, i) || search->releases)
            break;
    }
    arena_deinit(&search->replay.arena);
    return i;
}

static const struct lock_targets no_targets;

struct lock_future find_future(const struct thread_view *view, uint64_t lock,
                               struct step_budget *budget)
{
    struct future_search search = { .replay = { .view = view,
                                                .awaited = &no_targets,
                                                .budget = budget,
                                                .on_event = watch_lock },
                                    .lock = lock };
    size_t frame = replay_future(&search);
    bool all_seen = !search.replay.unexplored && frame < MOST_FRAMES &&
                    (frame < view->frames.count || view->frames.complete);

    if (search.releases)
        return (struct lock_future){ FUTURE_RELEASES, frame };
    return (struct lock_future){ all_seen ? FUTURE_KEEPS : FUTURE_UNKNOWN, frame };
}

static bool note_release(struct replay *replay, struct acquires *acquires, size_t frame,
                         uint64_t code, const struct lock_event *event)
{
    struct later_releases *all = ((struct future_search *)replay)->all;
    size_t i = 0;

    (void)acquires;
    (void)frame;
    (void)code;
    while (i < all->count && all->items[i].lock != event->lock)
        i++;
    if (event->kind == EVENT_RELEASE && event->lock && i == all->count && i < MOST_ACQUIRES)
        all->items[all->count++] = *event;
    return true;
}

struct later_releases find_later_releases(const struct thread_view *view,
                                          struct step_budget *budget)
{
    struct later_releases all = { 0 };

    replay_future(&(struct future_search){ .replay = { .view = view,
                                                       .awaited = &no_targets,
                                                       .budget = budget,
                                                       .on_event = note_release },
                                           .all = &all });
    return all;
}
