/* Threads whose frames have still to call set(), notify() or the like on an awaited object. */
#include "inspector/runtimes/python/bytecode/flow.h"
#include "inspector/runtimes/python/bytecode/memo.h"
#include "inspector/runtimes/python/bytecode/with_blocks.h"
#include "inspector/runtimes/python/locks/private.h"

struct pending_wakes {
    struct holder_list wakers; /* without their evidence */
    bool on_exception; /* a handler calls it too, as one for KeyboardInterrupt does in a daemon */
};

struct wake_search {
    struct python *python;
    const char *methods;
    struct map *by_object;
    const struct thread *thread;
    struct python_frames frames;
};

static struct pending_wakes *wakes_of(const struct wake_search *search, uint64_t object)
{
    struct pending_wakes *wakes = map_get(search->by_object, object)
                                      ?: arena_new(search->python->arena, struct pending_wakes);

    map_put(search->python->arena, search->by_object, object, wakes);
    return wakes;
}

static void add_wake(const struct wake_search *search, size_t index, uint64_t object, int line)
{
    struct holder_list *wakers = &wakes_of(search, object)->wakers;

    if (wakers->count && wakers->items[wakers->count - 1].tid == search->thread->tid)
        return;
    list_add(search->python->arena, wakers, inferred_holder(search->thread, NULL))->site =
        user_site(search->python, &search->frames, index, &search->frames.items[index], line);
}

static void search_calls(const struct wake_search *search, size_t index)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python *python = search->python;
    const struct python_frame *frame = &search->frames.items[index];
    struct python_bytecode *bytecode = python_bytecode(python, frame->code);
    const struct python_calls *calls = python_calls_named(python, bytecode, search->methods);
    int here = python_instruction_at(bytecode, frame->offset);

    if (!calls->count || here == NO_INSTRUCTION)
        return;

    const struct python_instruction *items = bytecode->instructions.items;
    const bool *ahead = python_reachable(bytecode, here, &scratch);
    const bool *handling = python_reachable(bytecode, items[here].handler, &scratch);
    list_each(call, calls) {
        if (!ahead[call->at] && !handling[call->at])
            continue;
        uint64_t object =
            python_evaluate_callee(python, bytecode, call, &(struct python_scope){ .frame = frame })
                .receiver;
        if (object && handling[call->at])
            wakes_of(search, object)->on_exception = true;
        if (object && ahead[call->at])
            add_wake(search, index, object,
                     python_code_line(python, frame->code, items[call->at].offset));
    }
}

static void search_frame(const struct wake_search *search, size_t index)
{
    search_calls(search, index);
    if (!string_matches("__exit__", search->methods))
        return;

    struct python_withs withs = python_with_blocks(search->python, &search->frames.items[index]);
    list_each(with, &withs)
        add_wake(search, index, with->manager, with->line);
}

static void search_timer(const struct wake_search *search)
{
    struct python *python = search->python;
    struct python_callee callee = python_callee(python, 0, timer_callback(python, &search->frames));
    const struct python_code *code = python_function_code(python, callee.function);

    if (code && string_matches(code->name, search->methods))
        add_wake(search, 0, callee.receiver, python_frame_line(python, search->frames.items));
}

static const struct map *index_wakes(const struct process *process, const char *methods)
{
    struct python *python = process_python(process);
    struct wake_search search = { python, methods, python_recall(python, methods, 0), NULL, { 0 } };

    if (search.by_object)
        return search.by_object;
    search.by_object = arena_new(python->arena, struct map);
    python_remember(python, methods, 0, search.by_object);
    list_each(thread, &process->threads) {
        search.thread = *thread;
        search.frames = party_python_frames(*thread);
        search_timer(&search);
        for (size_t i = 0; i < search.frames.count; i++)
            search_frame(&search, i);
    }
    return search.by_object;
}

void add_wakers(struct resource *resource, uint64_t object, const char *methods,
                const char *evidence)
{
    const struct pending_wakes *wakes = map_get(index_wakes(resource->process, methods), object);

    if (!wakes)
        return;
    resource->analysis.wakers_doubted |=
        wakes->on_exception || catches_own_signals(resource->process);
    list_each(waker, &wakes->wakers)
        list_add(&resource->process->scene->arena, &resource->analysis.wakers, *waker)->evidence =
            evidence;
}
