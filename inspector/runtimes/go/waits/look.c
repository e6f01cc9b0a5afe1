#include "inspector/runtimes/go/waits/look.h"

#include "inspector/runtimes/go/records/types.h"

struct go_look *go_look_of(struct process *process)
{
    struct scene *scene = process->scene;
    uint64_t key = hash_word((uintptr_t)go_look_of, (uintptr_t)process);
    struct go_look *look = map_get(&scene->resources_by_key, key);
    struct go_program *program = look ? NULL : go_program_of(process);

    if (!program)
        return look;
    look = arena_new(&scene->arena, struct go_look);
    *look = (struct go_look){
        .process = process,
        .program = program,
        .arena = &scene->arena,
        .offsets = { .waiting = go_field_offset(program, "runtime.g", "waiting"),
                     .next_waiting = go_field_offset(program, "runtime.sudog", "waitlink"),
                     .channel = go_field_offset(program, "runtime.sudog", "c.maybeTraceablePtr.vu"),
                     .capacity = go_field_offset(program, "runtime.hchan", "dataqsiz"),
                     .element = go_field_offset(program, "runtime.hchan", "elemtype"),
                     .senders = go_field_offset(program, "runtime.hchan", "sendq.first") }
    };
    if (look->offsets.channel < 0)
        look->offsets.channel = go_field_offset(program, "runtime.sudog", "c");
    go_read_timers(look);
    map_put(&scene->arena, &scene->resources_by_key, key, look);
    return look;
}

uint64_t go_read_word(const struct go_look *look, uint64_t address, int offset)
{
    uint64_t value = 0;

    if (address && offset >= 0)
        memory_read_u64(&look->process->memory, address + offset, &value);
    return value;
}

uint64_t go_read_field(const struct go_look *look, uint64_t address, const char *type,
                       const char *field)
{
    return go_read_word(look, address, go_field_offset(look->program, type, field));
}
