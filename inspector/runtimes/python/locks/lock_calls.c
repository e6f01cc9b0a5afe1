#include "inspector/runtimes/python/locks/lock_calls.h"

#include "inspector/runtimes/python/locks/private.h"

/* A user's wrapper, around multiprocessing's Condition, around its Lock, around the SemLock. */
enum { MOST_WRAPPERS = 3 };
/* Each may be a wrapper that has as many, so this bounds a tree. */
enum { MOST_IN_FRAME = 64, MOST_IN_WRAPPER = 8 };

static const char acquiring[] = "*acquire* __enter__", releasing[] = "*release* __exit__";
static const char locking[] = "*cquire* *elease* *lock* *Lock* __enter__ __exit__";

/* Its place differs between versions, but no other code object is among these words. */
static const struct python_code *function_code(struct python *python, uint64_t function)
{
    enum { LEADING_WORDS = 5 };
    const struct python_code *code = NULL;

    for (uint64_t i = 0; i < LEADING_WORDS && !code; i++)
        code = python_code(python,
                           python_word(python, function + python->layout->object_size + 8 * i));
    return code;
}

static struct lock_uses find_uses(struct python *python, const struct python_code *code,
                                  const struct python_scope *scope, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct lock_effect effect_of(struct python *python, struct python_callee callee,
                                    const char *name, int depth)
{
    if (!callee.function) {
        bool releases = string_matches(name, releasing);
        bool acts = (releases || string_matches(name, acquiring)) &&
                    python_is(python, callee.receiver, ANY_LOCK);
        return (struct lock_effect){ acts ? callee.receiver : 0, releases };
    }

    const struct python_code *code =
        depth < MOST_WRAPPERS ? function_code(python, callee.function) : NULL;
    if (!code)
        return (struct lock_effect){ 0 };
    struct python_scope scope = { .self = callee.receiver,
                                  .globals =
                                      python_attribute(python, callee.function, "__globals__") };
    struct lock_uses uses = find_uses(python, code, &scope, depth + 1);
    list_each(use, &uses)
        if (use->acquires != use->releases)
            return (struct lock_effect){ use->lock, use->releases };
    return (struct lock_effect){ 0 };
}

static struct lock_use *use_of(struct python *python, struct lock_uses *uses, uint64_t lock)
{
    list_each(use, uses)
        if (use->lock == lock)
            return use;
    return list_add(python->arena, uses, (struct lock_use){ .lock = lock });
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static struct lock_uses find_uses(struct python *python, const struct python_code *code,
                                  const struct python_scope *scope, int depth)
{
    struct python_bytecode *bytecode = python_bytecode(python, code);
    const struct python_calls *calls = python_calls_named(python, bytecode, locking);
    struct lock_uses uses = { 0 };

    if (calls->count > (depth ? MOST_IN_WRAPPER : MOST_IN_FRAME))
        return uses;
    list_each(call, calls) {
        struct lock_effect effect = effect_of(
            python, python_evaluate_callee(python, bytecode, call, scope), call->name, depth);
        if (!effect.lock)
            continue;
        struct lock_use *use = use_of(python, &uses, effect.lock);
        list_add(python->arena, &use->calls, (struct python_lock_call){ call, effect.releases });
        use->acquires |= !effect.releases;
        use->releases |= effect.releases;
    }
    return uses;
}

struct lock_uses frame_lock_uses(struct python *python, const struct python_frame *frame)
{
    return find_uses(python, frame->code, &(struct python_scope){ .frame = frame }, 0);
}

struct lock_effect method_lock_effect(struct python *python, uint64_t object, const char *method)
{
    uint64_t function = python_attribute(python, object, method);

    return effect_of(
        python,
        (struct python_callee){ object, python_is(python, function, "function") ? function : 0 },
        method, 0);
}
