#include "inspector/holders/claim.h"

#include <sys/param.h>

#include "inspector/model/thread_stack.h"
#include "unwind/symbols/symbols.h"

enum {
    /* It keeps a runaway stack from using up the budget that the other threads need. */
    MOST_FRAMES_WALKED = 96,
    /* A lock function and its user are next to the wait, with a few wrappers between at -O0. */
    MOST_ACQUIRING_FRAMES = 8,
    /* A lock that one function takes and another releases is passed through few frames between. */
    MOST_FRAMES_APART = 8,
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

/* One thread and one lock. */
struct question {
    const struct thread *thread;
    const struct thread_view *view;
    const struct ownerless_lock *lock;
    bool waits;
};

/* In the frame that will release the lock, or in one that it was handed up or down from. */
static enum past_acquire find_past(const struct question *question, size_t releasing,
                                   struct step_budget *budget)
{
    const struct frames *frames = &question->view->frames;
    const struct lock_target *target = &question->lock->target;
    enum past_acquire best =
        find_past_acquire(question->view, &frames->items[releasing], target, budget);

    for (size_t apart = 1; apart <= MOST_FRAMES_APART && best < PAST_SOME_PATH; apart++) {
        /* A waiter's inner frames are in the acquire that has not succeeded. */
        size_t near[] = { question->waits ? SIZE_MAX : releasing - apart, releasing + apart };
        for (size_t i = 0; i < COUNT_OF(near); i++) {
            enum past_acquire found =
                near[i] < frames->count
                    ? find_past_acquire(question->view, &frames->items[near[i]], target, budget)
                    : PAST_NONE;
            /* Away from the release, an acquire of an unknown lock is likely to be of another. */
            if (found >= PAST_SOME_PATH)
                best = MAX(best, found);
        }
    }
    return best;
}

/* Whether a function that the releasing one has called is between a release and an acquire. */
static bool has_let_go(const struct question *question, size_t releasing,
                       struct step_budget *budget)
{
    for (size_t apart = 1; apart <= MIN(releasing, MOST_FRAMES_APART) && !question->waits; apart++)
        if (may_have_let_go(question->view, &question->view->frames.items[releasing - apart],
                            &question->lock->target, budget))
            return true;
    return false;
}

/* Moves a part of the budget into one of its own, so that a costly check cannot use it all up. */
static struct step_budget take_share(struct step_budget *budget)
{
    struct step_budget share = { MAX(budget->left, 0) / 4 };

    budget->left -= share.left;
    return share;
}

/* Whether a frame took the lock on every way to where it is, and still has it. */
static bool surely_took(const struct question *question, size_t frame, struct step_budget *budget)
{
    struct step_budget share = take_share(budget);
    bool took = find_past_acquire(question->view, &question->view->frames.items[frame],
                                  &question->lock->target, &share) == PAST_EVERY_PATH &&
                !has_let_go(question, frame, &share);

    budget->left += share.left;
    return took;
}

/* What the thread has yet to do. */
struct future {
    struct claim claim;
    bool acquires;    /* some frame does so before the release, or there is no release */
    bool unseen;      /* as in struct pending_unlock, for all the frames up to the release */
    bool conditional; /* there are other paths, which acquire first or do not release */
};

static bool surely_acquires(const struct pending_unlock *result)
{
    return result->acquires_itself || (result->acquires && !result->returns);
}

static void note_doubts(struct future *future, const struct pending_unlock *result, bool waits)
{
    future->claim.unsettled |= result->may_release;
    future->claim.cut_short |= result->cut_short;
    future->unseen |= result->unseen;
    future->acquires |= !waits && result->acquires;
    future->conditional |= !waits && result->acquires && !surely_acquires(result);
    /* What follows a call that does not return may be unrelated code. */
    future->conditional |= result->dead_end;
}

/*
 * Visits the frames in the order in which the thread will return to them. A release that follows an
 * acquire, be it the one that a waiter is in or a later one, only undoes that acquire. The first
 * release that has no such acquire is of a hold that the thread has now.
 */
static struct future find_future(const struct question *question, bool thorough,
                                 struct step_budget *budget)
{
    const struct thread *thread = question->thread;
    const struct ownerless_lock *lock = question->lock;
    const struct frames *frames = &question->view->frames;
    enum {
        NOTHING,
        ACQUIRING,
        MAYBE_RELEASED
    } ahead = question->waits && !lock->waiter_keeps ? ACQUIRING : NOTHING;
    CLEANUP(frame_return_deinit) struct frame_return left = { 0 };
    struct future future = { 0 };
    uint64_t released_in = 0;
    bool may_acquire = false, may_skip_acquire = false;

    for (size_t i = 0, walked = 0; i < frames->count; i++) {
        const struct frame *frame = &frames->items[i];
        if (frame->signal_return)
            ahead = NOTHING;
        if (!is_walked(thread, frames, i, lock))
            continue;
        if (walked++ == MOST_FRAMES_WALKED) {
            future.claim.cut_short = true;
            break;
        }

        struct pending_unlock result =
            walk_next_frame(question->view, frame, &lock->target, thorough, &left, budget);
        note_doubts(&future, &result, question->waits);

        enum strength twice =
            ahead == ACQUIRING ? find_second_release(question->view, budget, frame, lock, &result)
                               : CLAIM_NONE;
        if (twice != CLAIM_NONE)
            return (struct future){ .claim = { .strength = twice, .frame = i } };
        /* An acquire that the thread may never come to does not explain this release. */
        if (result.releases && ahead == ACQUIRING && may_skip_acquire &&
            surely_took(question, i, budget))
            ahead = NOTHING;
        if (result.releases && ahead == ACQUIRING) {
            ahead = result.returns ? MAYBE_RELEASED : NOTHING;
            released_in = function_start(thread, frame);
        } else if (result.releases) {
            /* A function that may return with the lock can leave the release to its caller. */
            bool paired = ahead == MAYBE_RELEASED && function_start(thread, frame) != released_in;
            /* A guessed frame may be what is left of a call that has long returned. */
            bool doubtful = result.acquires_itself || paired || frame->guessed || may_acquire;
            future.claim =
                (struct claim){ .strength = doubtful ? CLAIM_DOUBTFUL : CLAIM_CLEAR, .frame = i };
            future.conditional |= result.returns || result.skips_release || result.acquires;
            break;
        } else if (!question->waits && surely_acquires(&result)) {
            may_skip_acquire = result.returns;
            ahead = ACQUIRING;
        }
        /* The lock's address may be in one of the registers that a thread read in place lacks. */
        may_acquire |= !question->waits && result.may_acquire &&
                       !thread_has_registers(thread->snapshot, thread->process->arch);
    }
    return future;
}

static bool is_certain(const struct future *future)
{
    return !future->unseen && !future->conditional;
}

/* A future that leaves any doubt counts only with an acquire in the past. */
static struct claim weigh(const struct question *question, const struct future *future,
                          struct step_budget *budget)
{
    struct claim claim = future->claim;

    claim.firm = is_certain(future);
    if (claim.strength != CLAIM_CLEAR || claim.firm)
        return claim;

    struct step_budget share = take_share(budget);
    enum past_acquire past = find_past(question, claim.frame, &share);
    if (past != PAST_NONE && has_let_go(question, claim.frame, &share))
        past = PAST_NONE;
    budget->left += share.left;
    claim.firm = past >= PAST_SOME_PATH;
    if (past < (future->conditional ? PAST_EVERY_PATH : PAST_POSSIBLE))
        claim.strength = CLAIM_DOUBTFUL;
    return claim;
}

struct claim find_claim(struct thread *thread, const struct ownerless_lock *lock, bool waits,
                        struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct question question = { thread, &view, lock, waits };
    struct future future = find_future(&question, false, budget);

    /* A runtime's own lock, or a once, is taken by the very function that will release it. */
    if (lock->module || lock->waiter_keeps) {
        future.claim.firm = true;
        return future.claim;
    }
    /* A closer look at a waiter finds the many ways out of its acquire, which settle nothing. */
    if (!waits && future.claim.strength != CLAIM_NONE && !is_certain(&future)) {
        struct step_budget share = take_share(budget);
        struct future closer = find_future(&question, true, &share);
        budget->left += share.left;
        /* It may have run out before it came to the release. */
        if (closer.claim.strength != CLAIM_NONE || closer.acquires || !closer.claim.cut_short)
            future = closer;
    }
    return weigh(&question, &future, budget);
}

struct claim find_claim_thoroughly(struct thread *thread, const struct ownerless_lock *lock,
                                   bool waits, struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct question question = { thread, &view, lock, waits };
    struct future future = find_future(&question, true, budget);

    return weigh(&question, &future, budget);
}

/* `innermost` stands for the frame at index `first`. */
static bool takes_and_releases(const struct thread_view *view, size_t first,
                               const struct frame *innermost, const struct lock_target *target,
                               struct step_budget *budget)
{
    const struct frames *frames = &view->frames;
    CLEANUP(frame_return_deinit) struct frame_return left = { 0 };
    bool taken = false;

    for (size_t i = first; i < frames->count && i < MOST_ACQUIRING_FRAMES; i++) {
        const struct frame *frame = i == first ? innermost : &frames->items[i];
        if (taken) {
            struct pending_unlock next = walk_next_frame(view, frame, target, false, &left, budget);
            if (next.releases || !next.returns)
                return next.releases && !next.acquires;
        } else {
            struct once_free next = walk_frame_once_free(view, frame, target, budget);
            if (next.releases || !next.returns)
                return next.releases;
            taken = next.takes;
        }
    }
    return false;
}

bool uses_word_as_lock(struct thread *thread, const struct lock_target *target,
                       const struct polled_word *polled, struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);

    if (takes_and_releases(&view, 0, view.frames.items, target, budget))
        return true;
    if (!polled || !polled->next_try.pc || polled->frame >= view.frames.count)
        return false;

    /* Caught between a failed try and its test, it meets that test twice, as if it still waited. */
    struct frame later = view.frames.items[polled->frame];
    later.registers = polled->next_try;
    later.exact_pc = true;
    return takes_and_releases(&view, polled->frame, &later, target, budget);
}
