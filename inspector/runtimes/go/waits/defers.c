#include "inspector/runtimes/go/waits/defers.h"

#include "inspector/runtimes/go/records/types.h"
#include "unwind/go/go_code.h"

enum {
    MOST_OPEN_CODED = 8, /* the compiler's limit: one byte has a bit for each */
    MOST_LINKED = 1024,  /* for one frame; a loop can defer any number */
};

static uint64_t read_varint(const struct memory *memory, uint64_t *at)
{
    uint64_t value = 0, byte = 0x80;

    for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
        memory_read_sized(memory, (*at)++, 1, &byte);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* The compiler keeps these in the frame, with a bit for each whose `defer` has been passed. */
static void add_open_coded(struct go_program *program, const struct frame *frame,
                           struct arena *arena, struct go_addresses *ret)
{
    const struct process *process = program->process;
    const struct memory *memory = &process->memory;
    /* Locals start below the saved frame pointer, and the return address if a call pushes it. */
    uint64_t locals = frame->cfa - (process->arch->link_register == REGISTER_NONE ? 16 : 8);
    struct go_function function;
    uint64_t at, pending, closure;

    /* Around its prologue and epilogue, a running function's bits are not valid. */
    if (frame->exact_pc || !frame->cfa ||
        !go_function_at(process->space, frame_code_address(frame), &function) ||
        !(at = go_function_data(&function, GO_DATA_OPEN_DEFERS)))
        return;
    memory_read_sized(memory, locals - read_varint(memory, &at), 1, &pending);

    /* Up to Go 1.21 a count and each closure's offset follow. Later, the offset of an array. */
    bool listed = go_field_offset(program, "runtime._defer", "fd") >= 0;
    uint64_t second = read_varint(memory, &at), count = listed ? second : MOST_OPEN_CODED;
    for (uint64_t i = count; count <= MOST_OPEN_CODED && i-- > 0;) {
        uint64_t slot = listed ? locals - read_varint(memory, &at) : locals - second + 8 * i;
        if (pending >> i & 1 && memory_read_u64(memory, slot, &closure) && closure)
            list_add(arena, ret, closure);
    }
}

static uint64_t read_field(struct go_program *program, uint64_t record, const char *field)
{
    int offset = go_field_offset(program, "runtime._defer", field);
    uint64_t value = 0;

    if (offset >= 0)
        memory_read_u64(&program->process->memory, record + offset, &value);
    return value;
}

struct go_addresses go_frame_defers(struct go_program *program, const struct frame *frame,
                                    uint64_t *linked, struct arena *arena)
{
    uint64_t own_sp = frame->registers.value[program->process->arch->stack_pointer];
    struct go_addresses closures = { 0 };

    for (int i = 0; *linked && i < MOST_LINKED; i++) {
        uint64_t sp = read_field(program, *linked, "sp");
        if (sp > own_sp)
            break;
        uint64_t closure = read_field(program, *linked, "fn");
        if (sp == own_sp && closure)
            list_add(arena, &closures, closure);
        *linked = read_field(program, *linked, "link");
    }
    if (!closures.count)
        add_open_coded(program, frame, arena, &closures);
    return closures;
}
