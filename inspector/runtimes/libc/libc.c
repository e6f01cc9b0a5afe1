/* The probe for glibc and musl, and their entry in the table of runtimes. */
#include "inspector/holders/code/callee.h"
#include "inspector/runtimes/libc/private.h"
#include "inspector/waits/locks/locks.h"
#include "unwind/elf/libc_names.h"
#include "unwind/symbols/symbols.h"

/* For debuggers, glibc exports the field's size in bits, its count, and its offset. */
static unsigned read_descriptor_tid(struct process *process, struct module *module)
{
    struct symbol field;
    uint32_t offset = 0;

    if (module_find_export(module, "_thread_db_pthread_tid", &field))
        memory_read_u32(&process->memory, field.address + 8, &offset);
    return offset;
}

static bool probe(struct runtime_instance *instance, struct module *module)
{
    struct libc_state *libc = instance->state;
    enum libc_part part = libc_part_named(module_soname(module));
    /* Only some builds of musl have a SONAME. __dls3 is part of the loader, which musl contains. */
    bool is_musl = module_exports(module, "__dls3");

    if (is_musl || (part == LIBC_PART_MAIN && module_exports(module, "gnu_get_libc_version"))) {
        instance->module = module;
        libc->kind = is_musl ? LIBC_MUSL : LIBC_GLIBC;
        libc->descriptor_tid = read_descriptor_tid(instance->process, module);
    } else if (part == LIBC_PART_THREADS) {
        libc->pthread_module = module;
    } else if (part == LIBC_PART_LOADER) {
        libc->loader = module;
    } else {
        return false;
    }
    return true;
}

struct libc_state *libc_state(const struct process *process)
{
    return process_runtime(process, &libc_runtime)->state;
}

/* Null in a static program. */
static struct module *main_module(const struct process *process)
{
    return process_runtime(process, &libc_runtime)->module;
}

enum libc_kind process_libc_kind(const struct process *process)
{
    return libc_state(process)->kind;
}

bool module_is_libc(const struct process *process, const struct module *module)
{
    const struct libc_state *libc = libc_state(process);

    return module && (libc->kind == LIBC_STATIC || module == main_module(process) ||
                      module == libc->pthread_module || module == libc->loader);
}

static bool is_shared_libc(const struct process *process, const struct module *module)
{
    return process_libc_kind(process) != LIBC_STATIC && module_is_libc(process, module);
}

size_t thread_libc_depth(const struct thread *thread)
{
    size_t depth = 0;

    while (is_shared_libc(thread->process, thread_module(thread, depth)))
        depth++;
    return depth;
}

bool glibc_is_before_2_25(const struct process *process)
{
    /* This function came with that release. */
    return process_libc_kind(process) == LIBC_GLIBC &&
           !module_exports(main_module(process), "explicit_bzero");
}

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    (void)source;
    return is_shared_libc(process, module) ? FRAME_LIBRARY : FRAME_UNKNOWN;
}

/* No lock of libc's own goes through its generic syscall(), as hand-made ones do. */
static bool waits_in_libc(struct thread *thread)
{
    return module_is_libc(thread->process, thread_module(thread, 0)) &&
           !is_generic_system_call(thread->process, thread->stack->frames[0].code);
}

bool waits_in_glibc(struct thread *thread)
{
    return process_libc_kind(thread->process) != LIBC_MUSL && waits_in_libc(thread);
}

static bool recognise_barrier_on_condvar(struct thread *thread, const struct futex_wait *futex)
{
    return recognise_llvm_barrier(thread, futex, thread_module(thread, thread_libc_depth(thread)));
}

/* The families whose objects can be checked come before those that take any fitting call. */
static futex_recogniser *const glibc_families[] = {
    recognise_parked_waiter,
    recognise_glibc_mutex,
    recognise_glibc_join,
    recognise_glibc_rwlock,
    recognise_glibc_stdio,
    recognise_barrier_on_condvar,
    recognise_libcxx,
    recognise_qt_rwlock,
    recognise_glibc_sync,
    recognise_glibc_internal,
    NULL,
};

static bool recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    enum libc_kind kind = process_libc_kind(thread->process);

    return waits_in_libc(thread) &&
           ((kind != LIBC_GLIBC && recognise_musl(thread, futex)) ||
            (kind != LIBC_MUSL && try_families(glibc_families, thread, futex)));
}

static bool recognise_spin(struct thread *thread, const struct polled_word *word)
{
    const struct process *process = thread->process;

    return thread_has_frame(thread, DEPTH_ONE_HELPER, "pthread_spin_lock") &&
           wait_for_spinlock(thread, word,
                             process_libc_kind(process) != LIBC_MUSL &&
                                 process->arch->spinlock_free);
}

static bool never_had_threads(struct process *process)
{
    struct module *module = main_module(process);
    struct symbol flag;
    uint64_t value;

    return module && module_find_export(module, "__libc_single_threaded", &flag) &&
           memory_read_sized(&process->memory, flag.address, 1, &value) && value;
}

const struct runtime libc_runtime = {
    .probe = probe,
    .state_size = sizeof(struct libc_state),
    .always_listed = true,
    .classify_frame = classify_frame,
    .recognise_futex = recognise_futex,
    .recognise_spin = recognise_spin,
    .recognise_call = recognise_paused_waiter,
    .ownership = libc_ownership,
    .situation = libc_situation,
    .never_had_threads = never_had_threads,
};
