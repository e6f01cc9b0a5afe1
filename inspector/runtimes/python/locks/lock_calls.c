#include "inspector/runtimes/python/locks/lock_calls.h"

#include "inspector/runtimes/python/locks/private.h"

/* A user's wrapper, around multiprocessing's Condition, around its Lock, around the SemLock. */
enum { MOST_WRAPPERS = 3 };
/* Each may be a wrapper that has as many, so this bounds a tree. */
enum { MOST_IN_FRAME = 64, MOST_IN_WRAPPER = 8 };

static const char acquiring[] = "*acquire* __enter__", releasing[] = "*release* __exit__";
static const char locking[] = "*cquire* *elease* *lock* *Lock* __enter__ __exit__";

struct search {
    struct python *python;
    lock_finder *lock_of;
};

uint64_t thread_lock_of(struct python *python, struct python_callee callee)
{
    return !callee.function && python_is(python, callee.receiver, ANY_LOCK) ? callee.receiver : 0;
}

static struct lock_uses find_uses(const struct search *search, const struct python_code *code,
                                  const struct python_scope *scope, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct lock_effect effect_of(const struct search *search, struct python_callee callee,
                                    const char *name, int depth)
{
    struct python *python = search->python;
    bool releases = string_matches(name, releasing);
    uint64_t lock =
        releases || string_matches(name, acquiring) ? search->lock_of(python, callee) : 0;
    const struct python_code *code =
        !lock && depth < MOST_WRAPPERS ? python_function_code(python, callee.function) : NULL;

    if (!code)
        return (struct lock_effect){ .lock = lock, .releases = releases };

    struct python_scope scope = { .self = callee.receiver, .function = callee.function };
    struct lock_uses uses = find_uses(search, code, &scope, depth + 1);
    /* Unless it is named for locking, its acquire may be on some paths only. A coroutine's is
     * later. */
    bool may_fail = !string_matches(name, locking) || search->lock_of != thread_lock_of;
    list_each(use, &uses)
        if (use->acquires != use->releases)
            return (struct lock_effect){ use->lock, use->releases,
                                         may_fail || use->calls.items[0].may_fail };
    return (struct lock_effect){ 0 };
}

static struct lock_use *use_of(struct python *python, struct lock_uses *uses, uint64_t lock)
{
    list_each(use, uses)
        if (use->lock == lock)
            return use;
    return list_add(python->arena, uses, (struct lock_use){ .lock = lock });
}

/* A helper of any name may release a lock. In the user's own frames, we can afford to look. */
static const struct python_calls *calls_to_examine(struct python *python,
                                                   struct python_bytecode *bytecode, int depth)
{
    const struct python_calls *all =
        depth || bytecode->code->library ? NULL : python_calls_named(python, bytecode, "*");

    return all && all->count <= MOST_IN_FRAME ? all : python_calls_named(python, bytecode, locking);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct lock_uses find_uses(const struct search *search, const struct python_code *code,
                                  const struct python_scope *scope, int depth)
{
    struct python *python = search->python;
    struct python_bytecode *bytecode = python_bytecode(python, code);
    const struct python_calls *calls = calls_to_examine(python, bytecode, depth);
    struct lock_uses uses = { 0 };

    if (calls->count > (depth ? MOST_IN_WRAPPER : MOST_IN_FRAME))
        return uses;
    list_each(call, calls) {
        struct lock_effect effect = effect_of(
            search, python_evaluate_callee(python, bytecode, call, scope), call->name, depth);
        if (!effect.lock)
            continue;
        struct lock_use *use = use_of(python, &uses, effect.lock);
        list_add(python->arena, &use->calls,
                 (struct python_lock_call){ call, effect.releases,
                                            effect.may_fail || call->has_arguments });
        use->acquires |= !effect.releases;
        use->releases |= effect.releases;
    }
    return uses;
}

struct lock_uses frame_lock_uses(struct python *python, const struct python_frame *frame,
                                 lock_finder *lock_of)
{
    return find_uses(&(struct search){ python, lock_of }, frame->code,
                     &(struct python_scope){ .frame = frame }, 0);
}

struct lock_effect method_lock_effect(struct python *python, uint64_t object, const char *method)
{
    uint64_t function = python_attribute(python, object, method);

    return effect_of(
        &(struct search){ python, thread_lock_of },
        (struct python_callee){ object, python_is(python, function, "function") ? function : 0 },
        method, 0);
}

uint64_t lock_released_by(struct python *python, uint64_t callback, lock_finder *lock_of)
{
    struct python_callee callee = python_callee(python, 0, callback);
    const struct python_code *code = python_function_code(python, callee.function);
    struct lock_effect effect =
        effect_of(&(struct search){ python, lock_of }, callee,
                  code ? code->name : python_builtin_name(python, callback), 0);

    return effect.releases ? effect.lock : 0;
}
