/* Walks a thread's Java frames from its anchor, which it sets whenever it leaves Java code. */
#include "inspector/runtimes/jvm/frames.h"

#include "base/strings.h"

/* As many as -XX:MaxJavaStackTraceDepth lets jstack show, and some hidden ones. */
enum { MOST_FRAMES = 2048 };

/* Words from the frame pointer, as in HotSpot's frame_x86.hpp and frame_aarch64.hpp. */
enum { SLOT_RETURN = 1, SLOT_CALLER_FP = 0, SLOT_CALLER_SP = -1, SLOT_METHOD = -3 };

struct frame_layout {
    int bytecode_slot, monitors_slot; /* of an interpreted frame */
    int wrapper_slot;                 /* of the stub by which native code calls Java */
    unsigned fp_number;               /* the compilers count half registers */
};

static const struct frame_layout *frame_layout(const struct vm *vm)
{
    static const struct frame_layout x86_64 = { -8, -9, -6, 2 * 5 },
                                     aarch64 = { -9, -10, -8, 2 * 29 };

    return string_is(vm->process->arch->name, "aarch64") ? &aarch64 : &x86_64;
}

static uint64_t slot_address(uint64_t base, int64_t slot)
{
    return base + 8 * (uint64_t)slot;
}

static uint64_t read_slot(const struct vm *vm, uint64_t base, int slot)
{
    return vm_word(vm, slot_address(base, slot));
}

/* Without the signature that aarch64 may have put above the address. */
static uint64_t read_return(const struct vm *vm, uint64_t base, int slot)
{
    return vm_read(vm, slot_address(base, slot), 6);
}

struct cursor {
    uint64_t pc, sp, fp;
    unsigned calls_in;
};

static void go_to_anchor(const struct vm *vm, uint64_t anchor, struct cursor *cursor)
{
    cursor->sp = vm_word(vm, anchor + vm->at->anchor_sp);
    cursor->fp = vm_word(vm, anchor + vm->at->anchor_fp);
    cursor->pc = vm_word(vm, anchor + vm->at->anchor_pc) ?: read_return(vm, cursor->sp, -1);
}

static void add_frame(struct arena *arena, struct java_frames *frames, struct java_scope scope,
                      uint64_t blob, const struct cursor *cursor)
{
    if (!scope.method->hidden)
        list_add(arena, frames,
                 (struct java_frame){ scope, blob, cursor->sp, cursor->fp, cursor->calls_in });
}

/* Each step adds the frame at the cursor and moves to its caller, or returns false. */

static bool step_interpreted(const struct vm *vm, struct cursor *cursor, struct arena *arena,
                             struct java_frames *frames)
{
    uint64_t fp = cursor->fp;
    const struct java_method *method = jvm_method(vm, read_slot(vm, fp, SLOT_METHOD));

    if (!method)
        return false;

    uint32_t index = read_slot(vm, fp, frame_layout(vm)->bytecode_slot) - method->code;
    add_frame(arena, frames, (struct java_scope){ .method = method, .index = index }, 0, cursor);
    cursor->pc = read_return(vm, fp, SLOT_RETURN);
    cursor->sp = read_slot(vm, fp, SLOT_CALLER_SP);
    cursor->fp = read_slot(vm, fp, SLOT_CALLER_FP);
    return true;
}

static bool step_compiled(const struct vm *vm, struct cursor *cursor, struct arena *arena,
                          struct java_frames *frames)
{
    const struct compiled_place *place = jvm_compiled_place(vm, cursor->pc, cursor->sp);

    if (!place || !place->frame_size)
        return false;
    list_each(scope, &place->scopes)
        add_frame(arena, frames, *scope, place->blob, cursor);
    cursor->sp += place->frame_size;
    cursor->pc = read_return(vm, cursor->sp, -1);
    cursor->fp = read_slot(vm, cursor->sp, -2);
    return true;
}

static bool step(const struct vm *vm, struct cursor *cursor, struct arena *arena,
                 struct java_frames *frames)
{
    if (cursor->pc - vm->interpreter_start < vm->interpreter_size)
        return step_interpreted(vm, cursor, arena, frames);
    if (cursor->pc != vm->call_stub_return)
        return step_compiled(vm, cursor, arena, frames);

    uint64_t wrapper = read_slot(vm, cursor->fp, frame_layout(vm)->wrapper_slot);
    go_to_anchor(vm, wrapper + vm->at->wrapper_anchor, cursor);
    cursor->calls_in++;
    return true;
}

struct java_frames jvm_walk(const struct vm *vm, const struct java_thread *thread,
                            struct arena *arena)
{
    uint64_t base = vm_word(vm, thread->address + vm->at->thread_stack_base);
    uint64_t size = vm_word(vm, thread->address + vm->at->thread_stack_size);
    struct java_frames frames = { 0 };
    struct cursor cursor = { 0 };

    go_to_anchor(vm, thread->address + vm->at->thread_anchor, &cursor);
    for (int steps = 0; steps < MOST_FRAMES && frames.count < MOST_FRAMES; steps++)
        if (!cursor.sp || base - cursor.sp > size || !step(vm, &cursor, arena, &frames))
            break;
    return frames;
}

/*
 * The next run of native frames from `*end` that stands for Java code: from the first in the code
 * cache to the stub that called it. Returns its start, and moves `*end` past it.
 */
static size_t next_java_run(const struct vm *vm, const struct stack *stack, size_t *end)
{
    size_t start = *end;

    while (start < stack->count &&
           stack->frames[start].pc - vm->code_low >= vm->code_high - vm->code_low)
        start++;
    for (*end = start; *end < stack->count;)
        if (stack->frames[(*end)++].pc == vm->call_stub_return)
            break;
    return start;
}

void jvm_managed_frames(const struct vm *vm, const struct java_thread *thread,
                        struct arena *scratch, struct managed_frames *ret)
{
    struct java_frames frames = jvm_walk(vm, thread, scratch);
    size_t start = 0, end = 0;
    unsigned runs = 0;

    list_each(frame, &frames) {
        const struct java_method *method = frame->scope.method;
        uint32_t index = frame->scope.index;
        if (frame == frames.items && !frame->blob &&
            vm_word(vm, thread->address + vm->at->thread_entering))
            index = jvm_entering_index(vm, method, index);
        for (; runs <= frame->calls_in; runs++)
            start = next_java_run(vm, thread->thread->stack, &end);
        list_add(scratch, ret,
                 (struct managed_frame){ .language = "java",
                                         .function = method->name,
                                         .file = method->file,
                                         .line = jvm_line(vm, method, index),
                                         .library = method->library,
                                         .native = start,
                                         .replaces = end - start });
    }
}

struct frame_monitors jvm_frame_monitors(const struct vm *vm, const struct java_frame *frame)
{
    const struct frame_layout *layout = frame_layout(vm);
    struct frame_monitors found = { 0 };

    if (!vm->heap_readable)
        return found;
    if (frame->blob)
        return jvm_compiled_monitors(vm, frame, layout->fp_number);

    /* They lie below the slot, which points to the last: from version 22, in words from fp. */
    uint64_t slot = slot_address(frame->fp, layout->monitors_slot), last = vm_word(vm, slot);
    if ((int64_t)last < 0)
        last = slot_address(frame->fp, (int64_t)last);
    for (int i = 0; i < MOST_FRAME_MONITORS && slot > last; i++) {
        slot -= vm->at->slot_size;
        uint64_t object = vm_word(vm, slot + vm->at->slot_object);
        if (object)
            found.objects[found.count++] = object;
    }
    return found;
}
