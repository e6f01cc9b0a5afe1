#include "inspector/capture/live/live_process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/cpus.h"
#include "inspector/capture/live/live_files.h"
#include "inspector/capture/proc/refusal.h"
#include "unwind/files/files.h"

enum { MOST_ARGUMENTS = 256, LONGEST_ARGUMENT = 4096 };

void read_mappings(struct live_process *process)
{
    struct arena arena = { 0 };
    size_t size = 0;
    char *text = procfs_read_all(&arena, &size, "/proc/%d/maps", process->snapshot.living_tid);
    uint64_t digest = hash_bytes(process->snapshot.program_reading, text, size);

    /* Much is worked out from the mappings, so unchanged ones are kept. */
    if (digest == process->mappings_digest) {
        arena_deinit(&arena);
        return;
    }
    arena_deinit(&process->mappings_arena);
    process->snapshot.mappings = (struct mapping_list){ 0 };
    procfs_parse_mappings(&arena, text, &process->snapshot.mappings);
    process->mappings_arena = arena;
    process->mappings_digest = digest;
    process->snapshot.mappings_reading++;
}

static void read_command(struct live_process *process)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct string_list *command = &process->snapshot.command;
    size_t size = 0;
    const char *text =
        procfs_read_all(&scratch, &size, "/proc/%d/cmdline", process->snapshot.living_tid);

    /* A program that rewrites its title pads it with NULs. */
    while (size > 0 && !text[size - 1])
        size--;
    for (size_t at = 0; at < size && command->count < MOST_ARGUMENTS; at += strlen(text + at) + 1)
        list_add(&process->arena, command,
                 arena_strndup(&process->arena, text + at, LONGEST_ARGUMENT));
}

static int read_rank(pid_t tid)
{
    /* MPI's own come first: under a batch job, every rank may inherit the same SLURM_PROCID. */
    static const char *const names[] = { "OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK=",
                                         "SLURM_PROCID=" };
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    size_t size = 0;
    const char *text = procfs_read_all(&scratch, &size, "/proc/%d/environ", tid);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t at = 0; at < size; at += strlen(text + at) + 1)
            if (string_starts_with(text + at, names[i]))
                return (int)strtol(text + at + strlen(names[i]), NULL, 10);
    return -1;
}

/* A program that runs under one of these has its real state hidden inside the host's. */
static const char *hosting_tool(const char *exe_link)
{
    char path[PATH_MAX] = "";

    if (readlink(exe_link, path, sizeof path - 1) < 0)
        return NULL;
    if (string_matches(path, "*/valgrind/*-linux"))
        return "Valgrind, which hides its stacks and locks: use vgdb, or run it natively";
    if (string_matches(path_base_name(path),
                       "qemu-aarch64* qemu-arm* qemu-x86_64* qemu-i386* qemu-riscv* qemu-ppc* "
                       "qemu-mips* qemu-s390x* qemu-sparc* qemu-loongarch*"))
        return "qemu-user, which hides its stacks and locks: use qemu's -g, or run it natively";
    return NULL;
}

static void identify_program(struct live_process *process)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct process_snapshot *snapshot = &process->snapshot;
    const char *link = arena_printf(&scratch, "/proc/%d/exe", snapshot->living_tid);
    CLEANUP(close_descriptor)
    int file = file_open(&(struct file_request){ .path = link, .is_proc_link = true });
    const char *tool = hosting_tool(link);
    Elf64_Ehdr header = { 0 };

    /* A program that we may run but not read is taken to be native. */
    snapshot->arch = arch_of_host();
    if (file >= 0 && read(file, &header, sizeof header) == sizeof header)
        snapshot->arch =
            header.e_ident[EI_CLASS] == ELFCLASS64 ? arch_for_machine(header.e_machine) : NULL;
    if (snapshot->arch) {
        snapshot->arch_name = snapshot->arch->name;
    } else {
        snapshot->arch_name = header.e_machine == EM_386   ? "i386"
                              : header.e_machine == EM_ARM ? "arm"
                                                           : "unknown";
        process_snapshot_note(snapshot,
                              arena_printf(&scratch,
                                           "no stacks or waits: this is a program for %s, and "
                                           "only 64-bit x86_64 and aarch64 ones can be read",
                                           snapshot->arch_name));
    }
    if (tool) {
        snapshot->arch = NULL;
        process_snapshot_note(snapshot,
                              arena_printf(&scratch, "no stacks or waits: it runs under %s", tool));
    }
}

struct error *describe_process(struct live_process *process)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct process_snapshot *snapshot = &process->snapshot;

    if (!live_memory_open(&process->memory, snapshot->living_tid)) {
        int cause = errno;
        if (cause == ENOENT || cause == ESRCH)
            return error_create(ESRCH, "process %d has exited", snapshot->pid);
        return error_create(cause, "cannot inspect process %d: %s", snapshot->pid,
                            explain_refusal(&scratch, snapshot->living_tid, cause));
    }
    arena_deinit(&process->arena);
    snapshot->command = snapshot->notes = (struct string_list){ 0 };
    process->refusal_noted = false;
    read_command(process);
    snapshot->rank = read_rank(snapshot->living_tid);
    identify_program(process);
    if (!process->files)
        snapshot->files = process->files = live_files_create(snapshot->living_tid);
    live_files_note_in(process->files, process);
    process->memory.files = process->files;
    snapshot->program_reading++;
    return NULL;
}
