#include "inspector/runtimes.h"

#include "base/strings.h"
#include "unwind/symbols.h"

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

static void find_sanitizer(struct runtimes *runtimes, struct module *module)
{
    static const char *const marks[][2] = {
        { "__tsan_init", "ThreadSanitizer" },
        { "__asan_init", "AddressSanitizer" },
        { "__msan_init", "MemorySanitizer" },
        { "__lsan_do_leak_check", "LeakSanitizer" },
    };

    for (size_t i = 0; i < COUNT_OF(marks) && !runtimes->sanitizer; i++) {
        if (exports(module, marks[i][0])) {
            runtimes->sanitizer = module;
            runtimes->sanitizer_name = marks[i][1];
        }
    }
}

void find_runtimes(struct process *process)
{
    struct runtimes *runtimes = &process->runtimes;

    *runtimes = (struct runtimes){ .descriptor_tid = process->arch->glibc_descriptor_tid };
    for (size_t i = 0; i < space_module_count(process->space); i++) {
        struct module *module = space_module(process->space, i);
        const char *name = path_base_name(module_path(module));
        if (string_matches(name, "libc.so* libc-*.so libc.musl* ld-musl*")) {
            runtimes->libc = exports(module, "gnu_get_libc_version") ? LIBC_GLIBC : LIBC_MUSL;
            runtimes->libc_module = module;
            read_descriptor_layout(process, module);
        } else if (string_matches(name, "libpthread.so* libpthread-*.so")) {
            runtimes->pthread_module = module;
        } else if (string_matches(name, "ld-linux* ld-2.*.so")) {
            runtimes->loader = module;
        } else if (string_is(name, "libjvm.so")) {
            runtimes->blind_spot = "Java's own locks and frames are not seen here; jcmd PID "
                                   "Thread.print shows them";
        } else if (string_matches(name, "*san.so* libclang_rt.* libpython*") ||
                   !string_contains(name, ".so")) {
            find_sanitizer(runtimes, module);
            if (module_is_go(module))
                runtimes->blind_spot =
                    "goroutines and their locks are not seen here, only Go's threads";
            if (exports(module, "PyEval_RestoreThread"))
                runtimes->python = module;
        }
    }
}

int thread_find_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    struct process *process = thread->process;

    return chain_find(&process->chains, process->space, thread->chain, 0, depth, patterns);
}

const char *thread_function(const struct thread *thread, size_t index)
{
    return chain_function(thread->process->space, thread->chain, index);
}

struct module *thread_module(const struct thread *thread, size_t index)
{
    return chain_module(thread->process->space, thread->chain, index);
}

bool module_is_libc(const struct process *process, const struct module *module)
{
    const struct runtimes *runtimes = &process->runtimes;

    return module && (runtimes->libc == LIBC_STATIC || module == runtimes->libc_module ||
                      module == runtimes->pthread_module || module == runtimes->loader);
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
    if (thread->chain->count > DEEPEST ||
        !string_contains(module_path(process->runtimes.sanitizer), ".so"))
        return false;
    for (size_t i = 0; i < thread->chain->count; i++) {
        struct module *module = thread_module(thread, i);
        if (module == process->runtimes.sanitizer)
            own_frames++;
        else if (!module_is_libc(process, module))
            return false;
    }
    enum call_kind call = thread->snapshot->call.kind;
    return own_frames && (call == CALL_SLEEP || call == CALL_CLOCK_SLEEP);
}
