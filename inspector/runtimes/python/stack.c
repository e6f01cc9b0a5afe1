#include "inspector/runtimes/python/stack.h"

#include "base/strings.h"
#include "inspector/model/thread_stack.h"
#include "inspector/model/thread_view.h"
#include "inspector/runtimes/python/objects/process.h"
#include "unwind/dwarf/source.h"

static bool shares_module(const struct process *process)
{
    const struct python_process *state = process_runtime(process, &python_runtime)->state;

    return state->shares_module;
}

/* Without a line, only a name that CPython does not reserve can be the program's. */
static bool is_host_code(const struct source_frame *source)
{
    if (source->file)
        return !string_matches(source->file, "*Python/*.? *Objects/*.? *Modules/*.? *Include/*.h");
    return source->function && !string_matches(source->function, "Py* _Py*");
}

enum frame_kind python_classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    if (module != process_runtime(process, &python_runtime)->module ||
        (source && shares_module(process) && is_host_code(source)))
        return FRAME_UNKNOWN;
    /* These stay in the stack, since no Python frame shows that the thread asks for the GIL. */
    return source && string_matches(source->function, "PyEval_RestoreThread PyGILState_Ensure")
               ? FRAME_LIBRARY
               : FRAME_INTERPRETER;
}

static bool is_interpreter_frame(const struct thread *party, size_t index)
{
    return thread_module(party, index) == process_runtime(party->process, &python_runtime)->module;
}

/* The first frame from `index` outwards that is, or is not, the interpreter's; or the end. */
static size_t next_frame(const struct thread *party, size_t index, bool interpreter)
{
    while (index < party->stack->count && is_interpreter_frame(party, index) != interpreter)
        index++;
    return index;
}

/* Its evaluator keeps no record on the native stack in 3.9, but is called once for each frame. */
static size_t next_evaluator(const struct thread *party, size_t from)
{
    struct process *process = party->process;
    int index = stack_find(&process->stacks, process->space, party->stack, from,
                           party->stack->count, "_PyEval_EvalFrameDefault");

    return index == NO_FRAME ? party->stack->count : (size_t)index;
}

/* The frame whose part of the stack has that address, which is below its caller's pointer. */
static size_t frame_around(const struct thread_view *view, size_t index, uint64_t address)
{
    unsigned sp = view->process->arch->stack_pointer;

    while (index + 1 < view->frames.count &&
           view->frames.items[index + 1].registers.value[sp] <= address)
        index++;
    return index;
}

/* Puts each run of frames, up to an entry, in front of the evaluator's call that runs it. */
static void place_among_extensions(const struct thread *party, const struct python_frames *frames,
                                   struct managed_frame *placed)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(party);
    size_t native = next_frame(party, 0, true);

    for (size_t first = 0, last = 0; last < frames->count; last++) {
        const struct python_frame *frame = &frames->items[last];
        if (!frame->is_entry && last + 1 < frames->count)
            continue;
        if (frame->native_stack)
            native = next_frame(party, frame_around(&view, native, frame->native_stack), true);
        else if (frame->is_entry)
            native = next_evaluator(party, first ? native + 1 : native);
        while (first <= last)
            placed[first++].native = native;
    }
}

void python_managed_frames(const struct thread *party, struct arena *scratch,
                           struct managed_frames *ret)
{
    struct python_frames frames = party_python_frames(party);

    if (!frames.count)
        return;

    struct python *python = process_python(party->process);
    size_t innermost = next_frame(party, 0, true);
    list_each(frame, &frames)
        list_add(scratch, ret,
                 (struct managed_frame){ .language = "python",
                                         .function = frame->code->name,
                                         .file = frame->code->file,
                                         .line = python_frame_line(python, frame),
                                         .library = frame->code->library,
                                         .native = innermost });
    /* Unwinding again is needed only where other code lies between the interpreter's frames. */
    if (shares_module(party->process) ||
        next_frame(party, next_frame(party, innermost, false), true) < party->stack->count)
        place_among_extensions(party, &frames, ret->items);
}

const char *python_thread_name(const struct thread *thread, struct arena *arena)
{
    const struct python_thread *state = thread_python_state(thread);

    if (!state)
        return NULL;

    struct python *python = process_python(thread->process);
    uint64_t object = python_thread_object(thread->process, state);
    return arena_strdup(arena, python_string(python, python_attribute(python, object, "_name")));
}
