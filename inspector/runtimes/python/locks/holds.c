/* Frames are read from the innermost out, since an inner one may have let go of an outer one's
 * lock. */
#include "inspector/runtimes/python/locks/holds.h"

#include "inspector/runtimes/python/bytecode/memo.h"
#include "inspector/runtimes/python/bytecode/with_blocks.h"
#include "inspector/runtimes/python/locks/lock_calls.h"
#include "inspector/runtimes/python/locks/private.h"

/* These bound the work for one thread. Context managers nest in generators and in ExitStacks. */
enum { MOST_MANAGERS = 256, DEEPEST_NESTING = 4 };

struct survey {
    struct python *python;
    const struct thread *thread;
    struct python_frames frames;
    size_t index; /* of the frame in hand */
    size_t managers;
    struct map given_up;
    struct python_claims *claims;
};

/* A frame, or that of a generator which one of its `with` statements has entered. */
struct place {
    const struct python_frame *frame;
    struct python_bytecode *bytecode;
    struct lock_uses uses;
    int here; /* its instruction */
    /* For a generator, the line of that statement. */
    const struct source_site *entered_at;
};

static void give_up(struct survey *survey, uint64_t lock)
{
    map_put(survey->python->arena, &survey->given_up, lock, survey);
}

static struct source_site site_at(const struct survey *survey, const struct place *place, int line)
{
    return place->entered_at
               ? *place->entered_at
               : user_site(survey->python, &survey->frames, survey->index, place->frame, line);
}

/* An RLock may be taken again. The outermost claim stands, since that one ends last. */
static void add_claim(struct survey *survey, uint64_t lock, enum claim_kind kind,
                      struct source_site site)
{
    struct python_claim claim = { lock, kind, survey->thread, survey->index, site };

    if (kind != CLAIM_RELEASE && map_get(&survey->given_up, lock))
        return;
    list_each(known, survey->claims) {
        if (known->lock != lock)
            continue;
        if (kind <= known->kind)
            *known = claim;
        return;
    }
    list_add(survey->python->arena, survey->claims, claim);
}

static int line_of(const struct survey *survey, const struct place *place,
                   const struct python_call *call)
{
    return python_code_line(survey->python, place->frame->code,
                            place->bytecode->instructions.items[call->at].offset);
}

static const struct python_call *first_release(const struct lock_use *use, const bool *reachable)
{
    list_each(item, &use->calls)
        if (item->releases && reachable[item->call->at])
            return item->call;
    return NULL;
}

/* The last one above the frame's instruction; in a loop there may be none, and then the first. */
static const struct python_call *latest_acquire(const struct place *place,
                                                const struct lock_use *use)
{
    const struct python_call *latest = NULL;

    list_each(item, &use->calls)
        if (!item->releases && (!latest || item->call->at < place->here))
            latest = item->call;
    return latest;
}

/* Whether one of the handlers around the frame's instruction releases it. */
static bool releases_on_exception(const struct place *place, const struct lock_use *use,
                                  struct arena *scratch)
{
    enum { MOST_HANDLERS = 16 };
    const struct python_instruction *items = place->bytecode->instructions.items;
    int handler = items[place->here].handler;

    for (int i = 0; i < MOST_HANDLERS && handler != NO_INSTRUCTION; i++) {
        if (first_release(use, python_reachable(place->bytecode, handler, scratch)))
            return true;
        handler = items[handler].handler;
    }
    return false;
}

static void examine_calls(struct survey *survey, const struct place *place,
                          const struct lock_use *use)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    unsigned states =
        python_lock_states(place->bytecode, &use->calls, 0, LOCK_UNTOUCHED, place->here);
    const bool *ahead = python_reachable(place->bytecode, place->here, &scratch);
    const struct python_call *release = first_release(use, ahead);

    if (release && !use->acquires)
        add_claim(survey, use->lock, CLAIM_RELEASE,
                  site_at(survey, place, line_of(survey, place, release)));
    if (states & LOCK_GIVEN_UP)
        give_up(survey, use->lock);
    /* A release on some ways only, as in `except`, may undo a hand-over that has failed. */
    if (states != LOCK_ACQUIRED || python_may_keep_lock(place->bytecode, &use->calls, place->here))
        return;

    bool guarded = releases_on_exception(place, use, &scratch);
    if (release || guarded)
        add_claim(survey, use->lock, guarded ? CLAIM_GUARDED : CLAIM_BARE,
                  site_at(survey, place, line_of(survey, place, latest_acquire(place, use))));
}

/* To acquire it again, in a function with no release, makes sense only if another releases it. */
static bool will_take_back(const struct place *place, const struct lock_use *use)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    const bool *ahead = python_reachable(place->bytecode, place->here, &scratch);

    list_each(item, &use->calls)
        if (!use->releases && item->call->at != place->here && ahead[item->call->at])
            return true;
    return false;
}

/* The body of a `with` may release the lock itself. In code that we cannot follow, assume so. */
static bool may_have_released(const struct place *place, const struct python_with *with,
                              uint64_t lock)
{
    if (place->here == NO_INSTRUCTION)
        list_each(name, &place->bytecode->names)
            if (string_contains(*name, "release"))
                return true;
    list_each(use, &place->uses)
        if (use->lock == lock)
            return will_take_back(place, use) ||
                   python_lock_states(place->bytecode, &use->calls,
                                      python_instruction_at(place->bytecode, with->body),
                                      LOCK_ACQUIRED, place->here) != LOCK_ACQUIRED;
    return false;
}

static void examine_frame(struct survey *survey, const struct python_frame *frame, int nesting,
                          const struct source_site *entered_at);

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static void examine_manager(struct survey *survey, const struct place *place,
                            const struct python_with *with, uint64_t manager, int nesting)
{
    struct python *python = survey->python;
    struct source_site site = site_at(survey, place, with->line);
    struct python_frame generator;

    if (nesting > DEEPEST_NESTING || survey->managers++ > MOST_MANAGERS)
        return;
    if (python_is(python, manager, "_GeneratorContextManager")) {
        if (python_generator_frame(python, python_attribute(python, manager, "gen"), &generator))
            examine_frame(survey, &generator, nesting + 1, &site);
        return;
    }
    if (python_is(python, manager, "ExitStack")) {
        struct python_objects exits =
            python_elements(python, python_attribute(python, manager, "_exit_callbacks"));
        for (size_t i = exits.count; i-- > 0;) {
            struct python_objects pair = python_elements(python, exits.items[i]);
            if (pair.count == 2)
                examine_manager(survey, place, with, python_method_self(python, pair.items[1]),
                                nesting + 1);
        }
        return;
    }

    struct lock_effect entry = method_lock_effect(python, manager, "__enter__");
    if (!entry.lock)
        return;
    struct lock_effect exit = method_lock_effect(python, manager, "__exit__");
    if (entry.releases || may_have_released(place, with, entry.lock))
        give_up(survey, entry.lock);
    else if (exit.lock == entry.lock && exit.releases)
        add_claim(survey, entry.lock, CLAIM_GUARDED, site);
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static void examine_frame(struct survey *survey, const struct python_frame *frame, int nesting,
                          const struct source_site *entered_at)
{
    struct place place = { .frame = frame,
                           .bytecode = python_bytecode(survey->python, frame->code),
                           .uses = frame_lock_uses(survey->python, frame, thread_lock_of),
                           .entered_at = entered_at };
    struct python_withs withs = python_with_blocks(survey->python, frame);

    place.here = python_instruction_at(place.bytecode, frame->offset);
    list_each(with, &withs)
        examine_manager(survey, &place, with, with->manager, nesting);
    if (place.here != NO_INSTRUCTION)
        list_each(use, &place.uses)
            examine_calls(survey, &place, use);
}

static void examine_timer(struct survey *survey)
{
    uint64_t lock = lock_released_by(
        survey->python, timer_callback(survey->python, &survey->frames), thread_lock_of);

    if (lock)
        add_claim(survey, lock, CLAIM_RELEASE, (struct source_site){ 0 });
}

const struct python_claims *thread_claims(const struct thread *thread)
{
    static const char subject;
    struct python *python = process_python(thread->process);
    struct survey survey = { .python = python,
                             .thread = thread,
                             .frames = party_python_frames(thread),
                             .claims = python_recall(python, &subject, (uintptr_t)thread) };

    if (survey.claims)
        return survey.claims;
    survey.claims = arena_new(python->arena, struct python_claims);
    python_remember(python, &subject, (uintptr_t)thread, survey.claims);
    examine_timer(&survey);
    for (; survey.index < survey.frames.count; survey.index++) {
        const struct python_frame *frame = &survey.frames.items[survey.index];
        /* It has released the Condition's lock, though the `with` around it goes on. */
        if (frame_is(&survey.frames, survey.index,
                     "*/threading.py */multiprocessing/synchronize.py", "wait") &&
            python_is(python, frame_self(python, frame), "Condition"))
            give_up(&survey,
                    method_lock_effect(python, frame_self(python, frame), "__enter__").lock);
        else
            examine_frame(&survey, frame, 0, NULL);
    }
    return survey.claims;
}

static const struct map *index_claims(struct python *python, const struct process *process)
{
    static const char subject;
    struct map *by_lock = python_recall(python, &subject, 0);

    if (by_lock)
        return by_lock;
    by_lock = arena_new(python->arena, struct map);
    python_remember(python, &subject, 0, by_lock);
    list_each(thread, &process->threads) {
        const struct python_claims *own = thread_claims(*thread);
        list_each(claim, own) {
            struct python_claims *claims =
                map_get(by_lock, claim->lock) ?: arena_new(python->arena, struct python_claims);
            list_add(python->arena, claims, *claim);
            map_put(python->arena, by_lock, claim->lock, claims);
        }
    }
    return by_lock;
}

struct python_claims claims_on_lock(const struct process *process, uint64_t lock)
{
    const struct python_claims *claims =
        map_get(index_claims(process_python(process), process), lock);

    return claims ? *claims : (struct python_claims){ 0 };
}

static bool will_release(struct python *python, const struct python_frame *frame, uint64_t lock)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    const struct python_bytecode *bytecode = python_bytecode(python, frame->code);
    struct lock_uses uses = frame_lock_uses(python, frame, thread_lock_of);
    int here = python_instruction_at(bytecode, frame->offset);

    list_each(use, &uses)
        if (use->lock == lock)
            return first_release(use, python_reachable(bytecode, here, &scratch));
    return false;
}

bool awaits_as_mutex(const struct thread *thread, uint64_t lock)
{
    enum { MOST_WRAPPERS = 4 };
    struct python *python = process_python(thread->process);
    struct python_frames frames = party_python_frames(thread);

    for (size_t i = 0; i < frames.count && i <= MOST_WRAPPERS; i++) {
        if (frame_is(&frames, i, "*", "__enter__ _acquire_restore") ||
            python_is_entering_with(python, &frames.items[i]) ||
            will_release(python, &frames.items[i], lock))
            return true;
        if (!frame_is(&frames, i, "*", "*cquire* *lock* *Lock*"))
            break;
    }
    return false;
}

bool frame_has_acquired(struct python *python, const struct python_frame *frame, uint64_t lock)
{
    const struct python_bytecode *bytecode = python_bytecode(python, frame->code);
    struct lock_uses uses = frame_lock_uses(python, frame, thread_lock_of);

    list_each(use, &uses)
        if (use->lock == lock)
            return python_lock_states(bytecode, &use->calls, 0, LOCK_UNTOUCHED,
                                      python_instruction_at(bytecode, frame->offset)) ==
                   LOCK_ACQUIRED;
    return false;
}
