#include "inspector/capture/core/core_capture.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "inspector/capture/core/core_space.h"
#include "unwind/files/files.h"

enum { MOST_TID = 1 << 22 };

struct core_capture {
    struct capture capture;
    struct arena arena;
    struct core_file core;
    struct core_space space;
    struct process_snapshot snapshot;
};

static struct error *open_process(struct capture *capture, pid_t id, struct process_snapshot **ret)
{
    *ret = &((struct core_capture *)capture)->snapshot;
    return id == (*ret)->pid ? NULL : error_create(ESRCH, "process %d is not in the core file", id);
}

static void close_process(struct process_snapshot *process)
{
    (void)process;
}

static struct error *look(struct process_snapshot *process, const struct look_request *request)
{
    (void)process, (void)request;
    return NULL;
}

static void destroy(struct capture *capture)
{
    struct core_capture *source = (struct core_capture *)capture;

    core_space_deinit(&source->space);
    core_file_deinit(&source->core);
    arena_deinit(&source->arena);
    free(source);
}

static void add_thread(struct core_capture *source, const struct core_thread *dumped)
{
    const struct arch *arch = source->core.arch;
    struct thread_snapshot *thread = arena_new(&source->arena, struct thread_snapshot);

    thread->tid = thread->inner_tid = dumped->tid;
    thread->reading = 1;
    snprintf(thread->name, sizeof thread->name, "%s", source->core.name);
    arch->load_registers(&dumped->set, &thread->registers);
    if (dumped->thread_pointer)
        thread->registers.thread_pointer = dumped->thread_pointer;
    thread->registers.signature_mask = dumped->signature_mask;
    arch->stopped_call(&dumped->set, &source->space.memory, &thread->registers, &thread->call);
    recover_restarted_call(arch, NULL, &thread->call);
    thread->running = thread->call.kind == CALL_NONE || thread->call.kind == CALL_YIELD;
    list_add(&source->arena, &source->snapshot.threads, thread);
}

static int compare_tids(const void *a, const void *b)
{
    return (*(struct thread_snapshot *const *)a)->tid - (*(struct thread_snapshot *const *)b)->tid;
}

static void add_threads(struct core_capture *source)
{
    struct map seen = { 0 };

    list_each(thread, &source->core.threads) {
        if (thread->tid <= 0 || thread->tid > MOST_TID || map_get(&seen, thread->tid))
            continue;
        map_put(&source->arena, &seen, thread->tid, thread);
        add_thread(source, thread);
    }
    if (source->snapshot.threads.count)
        qsort(source->snapshot.threads.items, source->snapshot.threads.count, sizeof(void *),
              compare_tids);
}

/*
 * Where libc keeps a thread's id, from its thread pointer; or 0. In glibc's descriptor the id comes
 * just before the list of robust mutexes, whose two links point at its head while it is empty.
 */
static int64_t recorded_tid_offset(const struct process_snapshot *process, uint64_t pointer)
{
    enum { REACH = 4096, MUTEX_FROM_LINK = -32 };
    const struct arch *arch = process->arch;
    struct {
        uint64_t tid, previous, head;
        int64_t mutex_from_link;
    } words;

    for (int64_t distance = 0; distance < REACH; distance += sizeof(uint64_t)) {
        int64_t offset = arch->descriptor_below_pointer ? -distance : distance;
        uint64_t head = pointer + offset + 2 * sizeof(uint64_t);
        if (memory_read(&process->memory, pointer + offset, &words, sizeof words) &&
            words.previous == head && words.head == head &&
            words.mutex_from_link == MUTEX_FROM_LINK)
            return offset;
    }
    return 0;
}

/* gcore writes the ids that it sees, and locks in a container record other ones. */
static void find_inner_ids(struct process_snapshot *process)
{
    const struct arch *arch = process->arch;
    int64_t offset = 0;

    for (size_t i = 0; !offset && i < process->threads.count && i < 16; i++)
        offset = recorded_tid_offset(process, process->threads.items[i]->registers.thread_pointer);
    if (!offset && !arch->descriptor_below_pointer)
        offset = arch->musl_descriptor_tid;
    for (int pass = 0; offset && pass < 2; pass++) {
        list_each(item, &process->threads) {
            struct thread_snapshot *thread = *item;
            uint32_t tid;
            if (!memory_read_u32(&process->memory, thread->registers.thread_pointer + offset,
                                 &tid) ||
                tid == 0 || tid > MOST_TID)
                continue;
            if (pass == 0 && (pid_t)tid == thread->tid)
                return;
            if (pass == 1)
                thread->inner_tid = (pid_t)tid;
            if (pass == 1 && thread->tid == process->pid)
                process->inner_pid = (pid_t)tid;
        }
    }
}

static void add_notes(struct core_capture *source)
{
    const struct core_file *core = &source->core;
    struct string_list *notes = &source->snapshot.notes;
    struct arena *arena = &source->arena;

    if (core->whole_size > core->elf->size)
        list_add(arena, notes,
                 arena_printf(arena,
                              "the core file is truncated, at %zu of %" PRIu64 " bytes: stacks and "
                              "waits are missing where their memory is; check `ulimit -c` and free "
                              "space",
                              core->elf->size, core->whole_size));
    list_each(note, &source->space.notes)
        list_add(arena, notes, *note);
    if (core->signal > 0 && core->signal != SIGSTOP && core->signal != SIGTRAP)
        list_add(arena, notes,
                 arena_printf(arena, "thread %d had signal %d (%s)", core->threads.items[0].tid,
                              core->signal, strsignal(core->signal)));
    list_add(arena, notes,
             "a core file shows one instant, so no thread is known to stand still or to spin; it "
             "lacks thread names, idle times, kernel stacks, and what descriptors lead to");
}

static void fill_snapshot(struct core_capture *source)
{
    const struct core_file *core = &source->core;

    source->snapshot = (struct process_snapshot){
        .pid = core->pid,
        .parent = core->parent,
        .inner_pid = core->pid,
        .arch = core->arch,
        .arch_name = core->arch->name,
        .rank = -1,
        .forked_without_exec = core->forked_without_exec,
        .pause = -1,
        .memory = source->space.memory,
        .files = &source->space.files,
        .mappings = source->space.mappings,
        .mappings_reading = 1,
        .program_reading = 1,
    };
    for (char *rest = arena_strdup(&source->arena, core->command), *word;
         (word = strsep(&rest, " "));)
        if (word[0])
            list_add(&source->arena, &source->snapshot.command, word);
    add_threads(source);
    find_inner_ids(&source->snapshot);
    add_notes(source);
}

/* With nothing to go by, a report would call any hang healthy. */
static struct error *check_legible(const struct core_capture *source, const char *path)
{
    const struct process_snapshot *process = &source->snapshot;
    uint64_t word;

    list_each(thread, &process->threads) {
        const struct registers *registers = &(*thread)->registers;
        if (memory_read_u64(&process->memory, registers->value[process->arch->stack_pointer],
                            &word) &&
            (!(*thread)->running || memory_read_u64(&process->memory, registers->pc, &word)))
            return NULL;
    }
    return error_create(EINVAL, "no thread in %s can be read: %s", path,
                        process->notes.count > 1 ? process->notes.items[0] : "it is damaged");
}

bool is_elf_file(const char *path)
{
    CLEANUP(close_descriptor) int descriptor = file_open_argument(path);
    char magic[SELFMAG];

    return descriptor >= 0 && read(descriptor, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static struct error *check_options(const struct core_options *options)
{
    struct stat status;

    if (options->program && !is_elf_file(options->program))
        return error_create(EINVAL, "--exe %s: %s", options->program,
                            stat(options->program, &status) ? strerror(errno)
                                                            : "it is no ELF file that we may read");
    if (options->sysroot && (stat(options->sysroot, &status) != 0 || !S_ISDIR(status.st_mode)))
        return error_create(ENOTDIR, "--sysroot %s: there is no such folder", options->sysroot);
    return NULL;
}

struct error *core_capture_create(struct elf_file *elf, const char *path,
                                  const struct core_options *options, struct capture **ret,
                                  pid_t *pid_ret)
{
    struct core_capture *source = alloc_zeroed(1, sizeof *source);
    struct error *error = core_file_init(&source->core, elf, path) ?: check_options(options);

    if (!error) {
        core_space_init(&source->space, &source->core, path, options);
        fill_snapshot(source);
        error = check_legible(source, path);
    }
    if (error) {
        destroy(&source->capture);
        return error;
    }
    source->capture = (struct capture){
        .open = open_process, .close = close_process, .look = look, .destroy = destroy
    };
    *ret = &source->capture;
    *pid_ret = source->core.pid;
    return NULL;
}
