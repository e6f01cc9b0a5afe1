#include "inspector/runtimes/go/records/program.h"

#include <sys/param.h>

#include "inspector/runtimes/go/records/goroutine.h"
#include "inspector/runtimes/go/records/types.h"
#include "unwind/go/go_image.h"

enum { MOST_PROCESSORS = 1 << 14 };

bool go_probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_is_go(module))
        return false;
    /* A plugin is loaded above the program, whose runtime it shares. */
    if (!instance->module)
        instance->module = module;
    return true;
}

static const struct runtime_instance *find_instance(const struct process *process)
{
    list_each(instance, &process->runtimes.found)
        if (instance->runtime->probe == go_probe)
            return instance;
    return NULL;
}

struct go_program *go_program_of(const struct process *process)
{
    const struct runtime_instance *instance = find_instance(process);
    struct go_program *program = instance ? instance->state : NULL;

    return program && program->all_goroutines ? program : NULL;
}

static bool read_layout(struct go_program *program)
{
    struct goroutine_layout *g = &program->g;
    const struct {
        int *offset;
        const char *path;
    } needed[] = {
        { &g->stack_low, "stack.lo" },
        { &g->stack_high, "stack.hi" },
        { &g->defers, "_defer" },
        { &g->m, "m" },
        { &g->sp, "sched.sp" },
        { &g->pc, "sched.pc" },
        { &g->self, "sched.g" },
        { &g->link, "sched.lr" },
        { &g->frame_pointer, "sched.bp" },
        { &g->call_sp, "syscallsp" },
        { &g->call_pc, "syscallpc" },
        { &g->status, "atomicstatus" },
        { &g->wait_reason, "waitreason" },
        { &g->id, "goid" },
        { &g->waiting, "waiting" },
        { &g->created_at, "gopc" },
        { &g->start_pc, "startpc" },
    };

    g->size = go_type_size(program, "runtime.g");
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if ((*needed[i].offset = go_field_offset(program, "runtime.g", needed[i].path)) < 0)
            return false;
    g->turns = go_field_offset(program, "runtime.g", "trackingSeq");
    g->turn_stamp = go_field_offset(program, "runtime.g", "trackingStamp");
    program->m_thread = go_field_offset(program, "runtime.m", "procid");
    return g->size <= LARGEST_GOROUTINE && program->m_thread >= 0;
}

bool go_read_slice(const struct memory *memory, uint64_t address, uint64_t most,
                   uint64_t *items_ret, uint64_t *count_ret)
{
    struct {
        uint64_t items, count, capacity;
    } slice;

    if (!memory_read(memory, address, &slice, sizeof slice))
        return false;
    *items_ret = slice.items;
    *count_ret = slice.count;
    return slice.items && slice.items % 8 == 0 && slice.count && slice.count <= most &&
           slice.count <= slice.capacity && slice.capacity <= 2 * most;
}

/* The goroutines of system stacks, which other variables point at, have no id. */
static bool has_goroutine_at(struct go_program *program, uint64_t items, uint64_t index)
{
    struct goroutine goroutine;
    uint64_t address;

    return memory_read_u64(program->memory, items + 8 * index, &address) &&
           go_read_goroutine(program, program->memory, address, &goroutine) &&
           (goroutine.id > 0 || index > 0);
}

struct processor_layout {
    int id, pool, pool_buffer;
};

/* A p has its index as its id, and a slice that points into itself. */
static bool has_processor_at(const struct go_program *program,
                             const struct processor_layout *layout, uint64_t items, uint64_t index)
{
    uint64_t p, pool;
    uint32_t id;

    return layout->id >= 0 && layout->pool >= 0 && layout->pool_buffer >= 0 &&
           memory_read_u64(program->memory, items + 8 * index, &p) &&
           memory_read_u32(program->memory, p + layout->id, &id) && id == index &&
           memory_read_u64(program->memory, p + layout->pool, &pool) &&
           pool == p + layout->pool_buffer;
}

/*
 * A stripped program does not say where allgs and allp are, so they are found by their contents.
 * Other variables can pass for a short slice of either, so the longest wins.
 */
static void find_lists(struct go_program *program, const struct go_image *go)
{
    enum { MOST_BYTES = 64 << 20 };
    const struct processor_layout p = { go_field_offset(program, "runtime.p", "id"),
                                        go_field_offset(program, "runtime.p", "deferpool"),
                                        go_field_offset(program, "runtime.p", "deferpoolbuf") };
    uint64_t start = go->bss + program->module->bias, items, count;
    uint64_t goroutines = 1, processors = 0; /* the runtime starts several goroutines at once */

    for (uint64_t at = 0; at < MIN(go->bss_end - go->bss, MOST_BYTES); at += 8) {
        if (!go_read_slice(program->memory, start + at, MOST_GOROUTINES, &items, &count))
            continue;
        if (count > goroutines && has_goroutine_at(program, items, 0) &&
            has_goroutine_at(program, items, count - 1)) {
            program->all_goroutines = start + at;
            goroutines = count;
        }
        if (count > processors && has_processor_at(program, &p, items, 0) &&
            has_processor_at(program, &p, items, count - 1)) {
            program->all_processors = start + at;
            processors = count;
        }
    }
}

static void read_processors(struct go_program *program)
{
    uint64_t items, count, p;

    program->processors.count = 0;
    if (!go_read_slice(program->memory, program->all_processors, MOST_PROCESSORS, &items, &count))
        return;
    for (uint64_t i = 0; i < count; i++) {
        if (!memory_read_u64(program->memory, items + 8 * i, &p)) {
            program->processors.count = 0;
            return;
        }
        list_add(&program->process->runtimes.arena, &program->processors, p);
    }
}

struct go_program *go_program_refresh(struct process *process)
{
    const struct runtime_instance *instance = find_instance(process);
    const struct go_image *go = instance ? module_go_image(instance->module) : NULL;

    if (!go)
        return NULL;

    struct go_program *program = instance->state;
    if (!program->all_goroutines) {
        *program = (struct go_program){ .process = process,
                                        .module = instance->module,
                                        .memory = &process->memory,
                                        .minor = module_go_release(instance->module) };
        if (read_layout(program))
            find_lists(program, go);
    }
    if (!program->all_goroutines)
        return NULL;
    read_processors(program);
    return program;
}
