#include "inspector/runtimes/runtimes.h"

#include "base/strings.h"
#include "unwind/elf/libc_names.h"
#include "unwind/symbols/symbols.h"

static bool exports(struct module *module, const char *name)
{
    struct symbol symbol;

    return module_find_export(module, name, &symbol);
}

/* For debuggers, glibc exports the field's size in bits, its count, and its offset. */
static void read_descriptor_layout(struct process *process, struct module *module)
{
    struct symbol field;
    uint32_t offset;

    if (module_find_export(module, "_thread_db_pthread_tid", &field) &&
        memory_read_u32(&process->memory, field.address + 8, &offset))
        process->runtimes.descriptor_tid = offset;
}

/* AddressSanitizer has LeakSanitizer inside it, so the order matters. */
static const struct {
    const char *name, *function, *options;
} sanitizers[] = {
    { "ThreadSanitizer", "__tsan_init", "TSAN_OPTIONS" },
    { "AddressSanitizer", "__asan_init", "ASAN_OPTIONS" },
    { "MemorySanitizer", "__msan_init", "MSAN_OPTIONS" },
    { "LeakSanitizer", "__lsan_do_leak_check", "LSAN_OPTIONS" },
};

/*
 * The name of the sanitizer whose runtime is in the module, or null. GCC's -static-libtsan and the
 * like export only the functions of libc that they intercept. Such a runtime is known by the
 * variable that it reads its options from, since that string survives strip.
 */
static const char *sanitizer_in(struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (exports(module, sanitizers[i].function))
            return sanitizers[i].name;
    if (!exports(module, "pthread_create") || !exports(module, "malloc"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (module_has_string(module, sanitizers[i].options) &&
            module_has_string(module, sanitizers[i].name))
            return sanitizers[i].name;
    return NULL;
}

/* False if the module is no part of a shared C library. */
static bool probe_libc(struct process *process, struct module *module)
{
    struct runtimes *runtimes = &process->runtimes;
    enum libc_part part = libc_part_named(module_soname(module));
    /* Only some builds of musl have a SONAME. This is a stage of the loader that is inside it. */
    bool is_musl = exports(module, "__dls3");

    if (is_musl || (part == LIBC_PART_MAIN && exports(module, "gnu_get_libc_version"))) {
        runtimes->libc = is_musl ? LIBC_MUSL : LIBC_GLIBC;
        runtimes->libc_module = module;
        read_descriptor_layout(process, module);
    } else if (part == LIBC_PART_THREADS) {
        runtimes->pthread_module = module;
    } else if (part == LIBC_PART_LOADER) {
        runtimes->loader = module;
    } else {
        return false;
    }
    return true;
}

/* False if the module has no runtime that we know. One program can have several linked in. */
static bool probe(struct process *process, struct module *module)
{
    struct runtimes *runtimes = &process->runtimes;

    if (probe_libc(process, module))
        return true;

    const char *sanitizer = sanitizer_in(module);
    bool is_python = exports(module, "PyEval_RestoreThread");
    bool is_jvm = exports(module, "gHotSpotVMStructs"), is_go = module_is_go(module);
    if (sanitizer && !runtimes->sanitizer) {
        runtimes->sanitizer = module;
        runtimes->sanitizer_name = sanitizer;
        runtimes->sanitizer_is_shared = module_soname(module);
    }
    if (is_python)
        runtimes->python = module;
    if (is_jvm)
        runtimes->blind_spot =
            "Java's own locks and frames are not seen here; jcmd PID Thread.print shows them";
    else if (is_go)
        runtimes->blind_spot = "goroutines and their locks are not seen here, only Go's threads";
    return sanitizer || is_python || is_jvm || is_go;
}

void find_runtimes(struct process *process)
{
    struct scene *scene = process->scene;

    process->runtimes = (struct runtimes){ .descriptor_tid = process->arch->glibc_descriptor_tid };
    list_each(mapping, space_mappings(process->space)) {
        if (!mapping->executable || mapping->path[0] != '/')
            continue;
        const uint64_t facts[] = { mapping->device, mapping->inode, mapping->offset,
                                   mapping->end - mapping->start };
        uint64_t key = hash_string(hash_bytes(0, facts, sizeof facts), mapping->path);
        if (map_get(&scene->ordinary_code, key))
            continue;
        struct module *module = space_module_at(process->space, mapping->start);
        if (module && !module_is_copy(module) && !probe(process, module))
            map_put(&scene->processes_arena, &scene->ordinary_code, key, scene);
    }
}

int thread_find_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    struct process *process = thread->process;

    return stack_find(&process->stacks, process->space, thread->stack, 0, depth, patterns);
}

const char *thread_function(const struct thread *thread, size_t index)
{
    return stack_function(thread->process->space, thread->stack, index);
}

struct module *thread_module(const struct thread *thread, size_t index)
{
    return stack_module(thread->process->space, thread->stack, index);
}

bool module_is_libc(const struct process *process, const struct module *module)
{
    const struct runtimes *runtimes = &process->runtimes;

    return module && (runtimes->libc == LIBC_STATIC || module == runtimes->libc_module ||
                      module == runtimes->pthread_module || module == runtimes->loader);
}

bool glibc_is_before_2_25(const struct process *process)
{
    /* This function came with that release. */
    return process->runtimes.libc == LIBC_GLIBC &&
           !exports(process->runtimes.libc_module, "explicit_bzero");
}

size_t thread_libc_depth(const struct thread *thread)
{
    size_t depth = 0;

    while (thread->process->runtimes.libc != LIBC_STATIC &&
           module_is_libc(thread->process, thread_module(thread, depth)))
        depth++;
    return depth;
}

struct thread *thread_of_descriptor(struct process *process, uint64_t descriptor)
{
    enum { LARGEST_DESCRIPTOR = 4096 };
    bool is_musl = process->runtimes.libc == LIBC_MUSL;
    unsigned offset =
        is_musl ? process->arch->musl_descriptor_tid : process->runtimes.descriptor_tid;
    uint32_t tid;

    if (descriptor % 8 || !memory_read_u32(&process->memory, descriptor + offset, &tid))
        return NULL;
    struct thread *thread = map_get(&process->by_inner_tid, tid);
    if (!thread || !thread_is_alive(thread))
        return NULL;

    /* Any memory can hold a thread's id, so see that the descriptor is where that thread's lies. */
    const struct registers *registers = &thread->snapshot->registers;
    uint64_t self, most = process->arch->descriptor_below_pointer ? LARGEST_DESCRIPTOR : 0;
    if (registers->thread_pointer)
        return registers->thread_pointer - descriptor <= most ? thread : NULL;
    if (!process->arch->descriptor_below_pointer)
        return memory_read_u64(&process->memory, descriptor, &self) && self == descriptor ? thread
                                                                                          : NULL;
    const struct mapping *mapping = space_mapping_at(process->space, descriptor);
    return thread->tid == process->snapshot->pid ||
                   mapping == space_mapping_at(process->space,
                                               registers->value[process->arch->stack_pointer])
               ? thread
               : NULL;
}

bool is_helper_thread(const struct thread *thread)
{
    enum { DEEPEST = 8 };
    const struct process *process = thread->process;
    size_t own_frames = 0;

    if (!process->runtimes.sanitizer)
        return false;
    if (thread_has_frame(thread, DEEPEST, "*::BackgroundThread*"))
        return true;
    /* With no names: a shallow stack that a shared runtime has to itself. */
    if (thread->stack->count > DEEPEST || !process->runtimes.sanitizer_is_shared)
        return false;
    for (size_t i = 0; i < thread->stack->count; i++) {
        struct module *module = thread_module(thread, i);
        if (module == process->runtimes.sanitizer)
            own_frames++;
        else if (!module_is_libc(process, module))
            return false;
    }
    enum call_kind call = thread->snapshot->call.kind;
    return own_frames && (call == CALL_SLEEP || call == CALL_CLOCK_SLEEP);
}
