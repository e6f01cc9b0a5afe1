/*
 * Lock, RLock and multiprocessing's locks. Any thread may release a plain Lock, and programs use
 * that to signal. So it is a mutex only if exactly one thread's frames claim it, and else a
 * semaphore.
 */
#include "inspector/runtimes/python/locks/holds.h"
#include "inspector/runtimes/python/locks/private.h"

/* The fields of a _multiprocessing.SemLock, after the object's header. */
struct process_lock {
    uint64_t semaphore, last_thread;
    int32_t count, most, kind, padding;
};

static struct process_lock read_process_lock(const struct python *python, uint64_t object)
{
    struct process_lock lock;

    return memory_read(python->memory, object + python->layout->object_size, &lock, sizeof lock)
               ? lock
               : (struct process_lock){ 0 };
}

/* An RLock's owner follows its semaphore or its byte. */
static uint64_t owner_field(const struct python *python, uint64_t lock)
{
    return lock + python->layout->object_size + 8;
}

static struct holder holder_from(const struct python_claim *claim)
{
    struct holder waker = inferred_holder(claim->thread, "would release it");

    waker.site = claim->site;
    return claim->kind == CLAIM_RELEASE
               ? waker
               : frame_holder(claim->thread, claim->frame, "took it", claim->site);
}

static bool recognise_reentrant(const struct sleeper *sleeper)
{
    struct resource *resource =
        wait_for_object(sleeper->thread, WAIT_MUTEX, sleeper->object, "RLock");

    if (!resource)
        return true;
    resource_set_owner_descriptor(resource, owner_field(sleeper->python, sleeper->object));

    struct holder *holder = resource->analysis.holders.items;
    const struct thread *owner = holder ? holder_party(resource->process->scene, holder) : NULL;
    if (!owner)
        return true;
    const struct python_claims *claims = thread_claims(owner);
    list_each(claim, claims) {
        if (claim->lock == sleeper->object && claim->kind != CLAIM_RELEASE) {
            *holder = holder_from(claim);
            holder->confidence = CONFIDENCE_PROVEN;
            holder->aside = "and the lock records it";
        }
    }
    return true;
}

/* Whether no other thread and no signal handler could release a lock for it. */
static bool is_on_its_own(const struct thread *thread)
{
    list_each(other, &thread->process->threads)
        if (*other != thread && thread_is_alive(*other))
            return false;
    return !catches_own_signals(thread->process);
}

/* Whether the thread, as far as its frames tell, is waiting for this very lock. */
static bool sleeps_on(const struct thread *thread, const struct python *python, uint64_t lock)
{
    uint64_t field = lock + python->layout->object_size;
    struct futex_wait futex;

    return futex_wait_from_call(&thread->snapshot->call, &futex) &&
           (futex.address == python_word(python, field) ||
            peek64(thread, futex.address - 8) == field);
}

/* To wait for a signal, a thread acquires a lock twice. Only one that locks itself out is a holder.
 */
static bool acquires_twice_on_purpose(const struct python_claim *claim)
{
    const struct thread *thread = claim->thread;
    struct python *python = process_python(thread->process);

    if (!sleeps_on(thread, python, claim->lock))
        return false;

    bool in_one_frame = frame_has_acquired(python, party_python_frames(thread).items, claim->lock);
    return !awaits_as_mutex(thread, claim->lock) ||
           ((claim->kind == CLAIM_BARE || in_one_frame) && !is_on_its_own(thread));
}

/*
 * A forked child has its parent's frames, but never returns to them. Another thread may have reset
 * the lock and taken it, or a signal handler may release it.
 */
static bool may_be_stale(const struct python_claim *claim)
{
    struct python_frames frames = party_python_frames(claim->thread);

    for (size_t i = 1; i < claim->frame; i++)
        if (frame_is(&frames, i, "*/multiprocessing/popen_fork.py", "_launch") &&
            frame_is(&frames, i - 1, "*/multiprocessing/process.py", "_bootstrap"))
            return !is_on_its_own(claim->thread) &&
                   python_is(process_python(claim->thread->process), claim->lock, PLAIN_LOCK);
    return false;
}

/* The one claim that makes a holder, or null. */
static const struct python_claim *choose_claim(const struct python_claims *claims)
{
    const struct python_claim *chosen = NULL;
    bool signalled = false;

    list_each(claim, claims) {
        if (claim->kind == CLAIM_RELEASE)
            signalled = true;
        else if (chosen)
            return NULL;
        else
            chosen = claim;
    }
    /* With the budget spent, we may have missed a release. */
    if (!chosen || signalled || !process_python(chosen->thread->process)->budget)
        return NULL;
    return acquires_twice_on_purpose(chosen) || may_be_stale(chosen) ? NULL : chosen;
}

/*
 * A fork keeps only the thread that called it. With no other since, and no signal handler, nothing
 * can release the lock.
 */
static bool is_lost_in_fork(const struct sleeper *sleeper)
{
    struct process *process = sleeper->thread->process;

    if (!process->snapshot->forked_without_exec || process_never_had_threads(process) ||
        !sleeper->python->budget || catches_own_signals(process))
        return false;
    list_each(thread, &process->threads)
        if (thread_is_alive(*thread) && !sleeps_on(*thread, sleeper->python, sleeper->object))
            return false;
    return true;
}

static void wait_for_lost_lock(const struct sleeper *sleeper)
{
    struct resource *resource =
        wait_for_object(sleeper->thread, WAIT_MUTEX, sleeper->object, "Lock");

    if (!resource)
        return;
    resource->analysis.lost_in_fork = true;
    resource_add_holder(
        resource, (struct holder){ .confidence = CONFIDENCE_INFERRED,
                                   .evidence = "no frame of this forked process has the lock, "
                                               "and no thread is left to release it" });
}

static void wait_for_unowned(const struct sleeper *sleeper, const struct python_claims *claims,
                             const char *noun)
{
    struct thread *thread = sleeper->thread;
    struct resource *resource = wait_for_object(thread, WAIT_SEMAPHORE, sleeper->object, noun);

    if (!resource)
        return;
    resource->analysis.holder_note = "it records no owner, and any thread may release it";
    if (!claims->count && awaits_as_mutex(thread, sleeper->object)) {
        resource->analysis.holder_note =
            thread->process->snapshot->forked_without_exec
                ? "no frame that we see has it: it was taken before the fork, or by code that has "
                  "returned or ended"
                : "no frame that we see has it: it was taken by code that has returned or ended";
        resource->hint = "look for an acquire() whose release() a return or an exception can skip; "
                         "`with` cannot skip it";
    }
    list_each(claim, claims) {
        if (claim->kind == CLAIM_RELEASE)
            list_add(&thread->process->scene->arena, &resource->analysis.wakers,
                     holder_from(claim));
        else if (!sleeps_on(claim->thread, process_python(claim->thread->process), claim->lock))
            list_add(&thread->process->scene->arena, &resource->analysis.candidates,
                     holder_from(claim));
    }
}

static bool has_releaser(const struct python_claims *claims)
{
    list_each(claim, claims)
        if (claim->kind == CLAIM_RELEASE)
            return true;
    return false;
}

static bool wait_by_claims(const struct sleeper *sleeper, const struct python_claims *claims,
                           const char *noun, bool is_private)
{
    struct thread *thread = sleeper->thread;
    const struct python_claim *claim = choose_claim(claims);

    if (claim) {
        struct resource *resource = wait_for_object(thread, WAIT_MUTEX, sleeper->object, noun);
        if (resource)
            resource_add_holder(resource, holder_from(claim));
        return true;
    }

    bool as_mutex = !thread->wait.timed && !has_releaser(claims) &&
                    awaits_as_mutex(thread, sleeper->object) &&
                    !frame_has_acquired(sleeper->python, sleeper->frames.items, sleeper->object);
    if (as_mutex && is_private && !claims->count && is_lost_in_fork(sleeper)) {
        wait_for_lost_lock(sleeper);
        return true;
    }
    wait_for_unowned(sleeper, claims, noun);
    if (as_mutex)
        thread->wait.purpose = AWAITS_RESULT;
    else
        thread->wait.resource->conclude = mark_if_alone;
    return true;
}

/* Each process has its own SemLock object, and its own mapping of the one semaphore. */
static bool is_same_semaphore(const struct sleeper *sleeper, const struct process *process,
                              uint64_t semaphore)
{
    const struct mapping *ours =
        space_mapping_at(sleeper->thread->process->space, sleeper->semaphore);
    const struct mapping *theirs = space_mapping_at(process->space, semaphore);

    return ours && theirs && ours->shared && ours->inode == theirs->inode &&
           ours->device == theirs->device;
}

static struct python_claims claims_in_all_processes(const struct sleeper *sleeper)
{
    struct scene *scene = sleeper->thread->process->scene;
    struct python_claims found = { 0 };

    each_thread(thread, scene) {
        struct python *python = process_python(thread->process);
        const struct python_claims *claims =
            python ? thread_claims(thread) : &(struct python_claims){ 0 };
        list_each(claim, claims) {
            /* A child has the frames that its parent had at the fork, but its count was reset. */
            struct process_lock lock = read_process_lock(python, claim->lock);
            if (python_is(python, claim->lock, PROCESS_LOCK) &&
                (lock.count > 0 || claim->kind == CLAIM_RELEASE) &&
                is_same_semaphore(sleeper, thread->process, lock.semaphore))
                list_add(&scene->arena, &found, *claim);
        }
    }
    return found;
}

static bool recognise_process_lock(const struct sleeper *sleeper)
{
    const struct python_frames *frames = &sleeper->frames;
    struct thread *thread = sleeper->thread;
    size_t user = frame_is(frames, 0, "*/multiprocessing/synchronize.py", "__enter__");

    /* Idle workers take turns to read their queue. */
    if (frame_is(frames, user, "*/multiprocessing/queues.py", "get")) {
        thread->wait.purpose = AWAITS_WORK;
        return wait_for_unheld(thread, WAIT_SEMAPHORE, sleeper->object, "readers' lock");
    }
    if (read_process_lock(sleeper->python, sleeper->object).most == 1) {
        struct python_claims claims = claims_in_all_processes(sleeper);
        return wait_by_claims(sleeper, &claims, "multiprocessing lock", false);
    }
    if (!thread->wait.timed && frame_is(frames, 0, "*/multiprocessing/queues.py", "put"))
        thread->wait.purpose = AWAITS_RESULT;
    return wait_for_unheld(thread, WAIT_SEMAPHORE, sleeper->object, "multiprocessing semaphore");
}

bool recognise_lock(const struct sleeper *sleeper)
{
    struct python *python = sleeper->python;

    if (python_is(python, sleeper->object, REENTRANT_LOCK))
        return recognise_reentrant(sleeper);
    if (python_is(python, sleeper->object, PROCESS_LOCK))
        return recognise_process_lock(sleeper);
    if (!python_is(python, sleeper->object, PLAIN_LOCK))
        return false;

    struct python_claims claims = claims_on_lock(sleeper->thread->process, sleeper->object);
    return wait_by_claims(sleeper, &claims, "Lock", true);
}

/* The lock's own record can overrule a frame, as can another thread's claim. */
static bool claim_stands(struct python *python, const struct python_claim *claim)
{
    const struct process *process = claim->thread->process;

    if (claim->kind == CLAIM_RELEASE)
        return false;
    if (python_is(python, claim->lock, REENTRANT_LOCK))
        return python_thread_of_ident(
                   process, python_word(python, owner_field(python, claim->lock))) == claim->thread;
    if (python_is(python, claim->lock, PROCESS_LOCK)) {
        struct process_lock lock = read_process_lock(python, claim->lock);
        return lock.most == 1 && lock.count > 0;
    }

    struct python_claims claims = claims_on_lock(process, claim->lock);
    return choose_claim(&claims);
}

void python_list_holds(struct thread *party)
{
    struct python *python = process_python(party->process);

    if (!python || party->task)
        return;

    const struct python_claims *claims = thread_claims(party);
    list_each(claim, claims)
        if (claim_stands(python, claim))
            list_add(&party->process->scene->arena, &party->holds,
                     (struct hold){ .address = claim->lock,
                                    .release = holder_from(claim).frame,
                                    .taken_at = claim->site });
}
