#include "inspector/holders/claim.h"

#include "inspector/model/thread_stack.h"
#include "unwind/symbols/symbols.h"

enum {
    /* It keeps a runaway stack from using up the budget that the other threads need. */
    MOST_FRAMES_WALKED = 96,
    /* A lock function and its user are next to the wait, with a few wrappers between at -O0. */
    MOST_ACQUIRING_FRAMES = 8,
};

static bool is_walked(const struct thread *thread, const struct frames *frames, size_t index,
                      const struct ownerless_lock *lock)
{
    const struct frame *frame = &frames->items[index];
    /* Of a deep recursion two levels are walked, so that the frames beyond it are reached. */
    bool repeats = index >= 2 && frame->registers.pc == frame[-1].registers.pc &&
                   frame->registers.pc == frame[-2].registers.pc;

    return !frame->signal_return && !repeats &&
           (!lock->module || thread_module(thread, index) == lock->module);
}

static uint64_t function_start(const struct thread *thread, const struct frame *frame)
{
    uint64_t start, end, code = frame_code_address(frame);

    return space_function_bounds(thread->process->space, code, &start, &end) ? start : code;
}

/*
 * For a thread that is about to get the lock: whether this frame releases it twice, which means
 * that the thread holds it already. That happens when inlining puts both holds into one function.
 * It counts only if every path comes to the second release. Adds what it learns to `result`.
 */
static enum strength find_second_release(const struct thread_view *view, struct step_budget *budget,
                                         const struct frame *frame,
                                         const struct ownerless_lock *lock,
                                         struct pending_unlock *result)
{
    if (!result->releases && !result->acquires)
        return CLAIM_NONE;

    struct once_held later = walk_frame_once_held(view, frame, &lock->target, budget);
    result->releases |= later.gives_back;
    /* One that backs off and tries again, as std::lock does, may yet return with the lock. */
    result->returns |= later.gives_back && later.acquires_again;
    if (!later.releases_again || later.may_leave)
        return CLAIM_NONE;
    return later.acquires_again || frame->guessed ? CLAIM_DOUBTFUL : CLAIM_CLEAR;
}

/*
 * Visits the frames in the order in which the thread will return to them. A release that follows an
 * acquire, be it the one that a waiter is in or a later one, only undoes that acquire. The first
 * release that has no such acquire is of a hold that the thread has now.
 */
struct claim find_claim(struct thread *thread, const struct ownerless_lock *lock, bool waits,
                        struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    enum {
        NOTHING,
        ACQUIRING,
        MAYBE_RELEASED
    } ahead = waits && !lock->waiter_keeps ? ACQUIRING : NOTHING;
    uint64_t released_in = 0;
    bool unsettled = false, may_acquire = false;

    for (size_t i = 0, walked = 0; i < frames->count && walked < MOST_FRAMES_WALKED; i++) {
        const struct frame *frame = &frames->items[i];
        if (frame->signal_return)
            ahead = NOTHING;
        if (!is_walked(thread, frames, i, lock))
            continue;
        walked++;
        struct pending_unlock result = walk_frame(&view, frame, &lock->target, budget);
        unsettled |= result.may_release;
        enum strength twice = ahead == ACQUIRING
                                  ? find_second_release(&view, budget, frame, lock, &result)
                                  : CLAIM_NONE;
        if (twice != CLAIM_NONE)
            return (struct claim){ twice, i, false };
        if (result.releases && ahead == ACQUIRING) {
            ahead = result.returns ? MAYBE_RELEASED : NOTHING;
            released_in = function_start(thread, frame);
        } else if (result.releases) {
            /* A function that may return with the lock can leave the release to its caller. */
            bool paired = ahead == MAYBE_RELEASED && function_start(thread, frame) != released_in;
            /* A guessed frame may be what is left of a call that has long returned. */
            bool doubtful = result.acquires || paired || frame->guessed || may_acquire;
            return (struct claim){ doubtful ? CLAIM_DOUBTFUL : CLAIM_CLEAR, i, false };
        } else if (!waits && (result.acquires_itself || (result.acquires && !result.returns))) {
            ahead = ACQUIRING;
        }
        /* The lock's address may be in one of the registers that a thread read in place lacks. */
        may_acquire |= !waits && result.may_acquire &&
                       !thread_has_registers(thread->snapshot, thread->process->arch);
    }
    return (struct claim){ CLAIM_NONE, 0, unsettled };
}

bool uses_word_as_lock(struct thread *thread, const struct lock_target *target,
                       struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    bool taken = false;

    for (size_t i = 0; i < frames->count && i < MOST_ACQUIRING_FRAMES; i++) {
        if (taken) {
            struct pending_unlock next = walk_frame(&view, &frames->items[i], target, budget);
            if (next.releases || !next.returns)
                return next.releases && !next.acquires;
        } else {
            struct once_free next = walk_frame_once_free(&view, &frames->items[i], target, budget);
            if (next.releases || !next.returns)
                return next.releases;
            taken = next.takes;
        }
    }
    return false;
}
