#include "inspector/runtimes/python/objects/process.h"

#include "inspector/model/tasks.h"
#include "inspector/runtimes/libc/libc.h"
#include "unwind/symbols/symbols.h"

struct python_look {
    struct python python; /* its layout is null if we cannot read this interpreter */
    struct python_layout layout;
    struct map by_tid, by_pthread; /* of struct known_thread */
    struct map task_frames;
    struct map thread_objects; /* by interpreter: maps from a pthread_t to a struct python_item */
};

struct known_thread {
    struct thread *thread;
    struct python_thread state;
    struct python_frames frames;
    bool frames_read;
};

static uint64_t exported(struct module *module, const char *name)
{
    struct symbol symbol;

    return module_find_export(module, name, &symbol) ? symbol.address : 0;
}

static void forget_look(void *object)
{
    struct python_process *state = object;

    arena_deinit(&state->arena);
    state->look = NULL;
    state->asyncio = NULL;
}

void python_process_init(struct runtime_instance *instance)
{
    struct python_process *state = instance->state;
    struct module *module = instance->module;
    uint64_t version_address = exported(module, "Py_Version");
    uint32_t version;

    state->runtime = exported(module, "_PyRuntime");
    state->type_type = exported(module, "PyType_Type");
    /* The linker takes CPython's own main() from the archive only for a program that calls it. */
    state->shares_module = !module_exports(module, "Py_BytesMain");
    /* Before 3.11 the version is only in a string. Each of these functions came with its own. */
    if (version_address && memory_read_u32(&instance->process->memory, version_address, &version))
        state->minor = version >> 24 == 3 ? (int)(version >> 16 & 0xff) : 0;
    else if (!version_address && module_exports(module, "Py_NewRef"))
        state->minor = 10;
    else if (!version_address && module_exports(module, "PyFrame_GetCode"))
        state->minor = 9;
    arena_defer(&instance->process->runtimes.arena, forget_look, state);
}

static struct python_process *state_of(const struct process *process)
{
    const struct runtime_instance *instance = process_runtime(process, &python_runtime);

    return instance ? instance->state : NULL;
}

void python_begin_look(const struct process *process)
{
    forget_look(state_of(process));
}

static const struct python_frames *frames_of(struct python_look *look, struct known_thread *known)
{
    if (!known->frames_read)
        known->frames = python_thread_frames(&look->python, &known->state);
    known->frames_read = true;
    return &known->frames;
}

/* False if an interpreter seems to have no thread states, which shows that the layout is wrong. */
static bool match_threads(struct python_look *look, struct process *process)
{
    struct arena *arena = look->python.arena;
    struct python_threads states = python_threads(&look->python);

    list_each(state, &states) {
        /* Some releases keep the parent's id after a fork. A pthread_t stays the same. */
        struct thread *thread = map_get(&process->by_inner_tid, state->inner_tid)
                                    ?: thread_of_descriptor(process, state->pthread);
        if (!thread)
            continue;
        /* Until a new thread runs, its state may have the ids of the one that started it. */
        struct known_thread *known = map_get(&look->by_tid, thread->tid);
        if (known && frames_of(look, known)->count)
            continue;
        known = arena_new(arena, struct known_thread);
        *known = (struct known_thread){ .thread = thread, .state = *state };
        map_put(arena, &look->by_tid, thread->tid, known);
        map_put(arena, &look->by_pthread, state->pthread, known);
    }
    return states.count || !python_interpreters(&look->python).count;
}

static struct python_look *look_at(const struct process *process)
{
    /* Enough for 10,000 threads of 50 frames, and about a second of reading. */
    enum { BUDGET = 8 << 20 };
    struct python_process *state = state_of(process);

    if (state && !state->look) {
        struct python_look *look = state->look = arena_new(&state->arena, struct python_look);
        look->python = (struct python){ .memory = &process->memory,
                                        .arena = &state->arena,
                                        .runtime = state->runtime,
                                        .type_type = state->type_type,
                                        .budget = BUDGET };
        if (state->runtime && python_choose_layout(&look->python, state->minor, &look->layout) &&
            !match_threads(look, process_runtime(process, &python_runtime)->process))
            look->python.layout = NULL;
    }
    return state && state->look->python.layout ? state->look : NULL;
}

struct python *process_python(const struct process *process)
{
    struct python_look *look = look_at(process);

    return look ? &look->python : NULL;
}

const struct python_thread *thread_python_state(const struct thread *thread)
{
    struct python_look *look = look_at(thread->process);
    struct known_thread *known = look ? map_get(&look->by_tid, thread->tid) : NULL;

    return known ? &known->state : NULL;
}

struct thread *python_thread_of_ident(const struct process *process, uint64_t pthread)
{
    struct python_look *look = look_at(process);
    struct known_thread *known = look ? map_get(&look->by_pthread, pthread) : NULL;

    return known ? known->thread : NULL;
}

uint64_t python_thread_object(const struct process *process, const struct python_thread *state)
{
    struct python_look *look = look_at(process);
    struct python *python = &look->python;
    struct map *objects = map_get(&look->thread_objects, state->interpreter);
    uint64_t pthread;

    if (!objects) {
        uint64_t threading = python_module(python, state->interpreter, "threading");
        struct python_items active =
            python_dict_items(python, python_attribute(python, threading, "_active"));
        objects = arena_new(python->arena, struct map);
        list_each(item, &active)
            if (python_int(python, item->key, &pthread))
                map_put(python->arena, objects, pthread, item);
        map_put(python->arena, &look->thread_objects, state->interpreter, objects);
    }

    const struct python_item *item = map_get(objects, state->pthread);
    return item ? item->value : 0;
}

struct python_frames party_python_frames(const struct thread *party)
{
    struct python_look *look = look_at(party->process);
    const struct python_frames *frames = NULL;

    if (look && party->tid) {
        struct known_thread *known = map_get(&look->by_tid, party->tid);
        frames = known ? frames_of(look, known) : NULL;
    } else if (look && party->task && party->task->runtime == &python_runtime) {
        frames = map_get(&look->task_frames, party->task->facts.address);
    }
    return frames ? *frames : (struct python_frames){ 0 };
}

void python_set_task_frames(const struct process *process, uint64_t address,
                            struct python_frames frames)
{
    struct python_look *look = look_at(process);
    struct arena *arena = look->python.arena;

    map_put(arena, &look->task_frames, address, arena_copy(arena, &frames, sizeof frames));
}
