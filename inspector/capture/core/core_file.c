#include "inspector/capture/core/core_file.h"

#include <errno.h>
#include <inttypes.h>

#include "base/strings.h"
#include "inspector/capture/cpus.h"

/* The kernel's struct elf_prstatus and struct elf_prpsinfo are the same on both CPUs this far. */
struct thread_note {
    int32_t signal_info[3];
    int16_t signal;
    uint64_t pending, blocked;
    int32_t tid, parent, group, session;
    uint64_t times[8];
};

struct process_note {
    char state[4];
    uint64_t flags;
    uint32_t user, group;
    int32_t pid, parent, process_group, session;
    char name[16], command[80];
};

struct note {
    uint32_t type;
    const uint8_t *bytes;
    size_t size;
};

static uint64_t word_of(const struct note *note, uint64_t index)
{
    uint64_t word = 0;

    if (index < note->size / sizeof word)
        memcpy(&word, note->bytes + index * sizeof word, sizeof word);
    return word;
}

static void read_thread(struct core_file *core, const struct note *note)
{
    struct thread_note header;
    struct core_thread thread = { 0 };

    if (note->size < sizeof header + core->arch->register_set_size)
        return;
    memcpy(&header, note->bytes, sizeof header);
    memcpy(&thread.set, note->bytes + sizeof header, core->arch->register_set_size);
    thread.tid = header.tid;
    if (!core->threads.count)
        core->signal = header.signal;
    list_add(&core->arena, &core->threads, thread);
}

static void read_process(struct core_file *core, const struct note *note)
{
    enum { PF_FORKNOEXEC = 0x40 };
    struct process_note process;

    if (note->size < sizeof process)
        return;
    memcpy(&process, note->bytes, sizeof process);
    core->pid = process.pid;
    core->parent = process.parent;
    core->forked_without_exec = process.flags & PF_FORKNOEXEC;
    core->name = arena_strndup(&core->arena, process.name, sizeof process.name);
    core->command = arena_strndup(&core->arena, process.command, sizeof process.command);
}

static void read_auxiliary_vector(struct core_file *core, const struct note *note)
{
    for (size_t i = 0; word_of(note, i) != AT_NULL; i += 2) {
        if (word_of(note, i) == AT_ENTRY)
            core->entry = word_of(note, i + 1);
        else if (word_of(note, i) == AT_SYSINFO_EHDR)
            core->vdso = word_of(note, i + 1);
    }
}

/* A count and a page size; then a start, an end and a page number for each; then the paths. */
static void read_files(struct core_file *core, const struct note *note)
{
    static const char deleted[] = " (deleted)";
    uint64_t count = word_of(note, 0);

    if (count > note->size / (3 * sizeof count))
        return;
    for (size_t i = 0, at = (2 + 3 * count) * sizeof count; i < count && at < note->size; i++) {
        char *path = arena_strndup(&core->arena, (const char *)note->bytes + at, note->size - at);
        struct mapping file = { .start = word_of(note, 2 + 3 * i),
                                .end = word_of(note, 3 + 3 * i),
                                .offset = word_of(note, 4 + 3 * i) * word_of(note, 1),
                                .path = path,
                                .deleted = string_ends_with(path, deleted) };
        at += strlen(path) + 1;
        if (file.deleted)
            path[strlen(path) - strlen(deleted)] = '\0';
        if (file.start < file.end)
            list_add(&core->arena, &core->files, file);
    }
}

/* A thread's other registers follow its NT_PRSTATUS. */
static void read_note(struct core_file *core, const struct note *note)
{
    struct core_thread *thread =
        core->threads.count ? &core->threads.items[core->threads.count - 1] : NULL;

    if (note->type == NT_PRSTATUS)
        read_thread(core, note);
    else if (note->type == NT_PRPSINFO)
        read_process(core, note);
    else if (note->type == NT_AUXV)
        read_auxiliary_vector(core, note);
    else if (note->type == NT_FILE)
        read_files(core, note);
    else if (thread && note->type && note->type == core->arch->thread_pointer_note)
        thread->thread_pointer = word_of(note, 0);
    else if (thread && note->type && note->type == core->arch->signature_mask_note)
        thread->signature_mask = word_of(note, 1);
}

static bool read_notes(struct core_file *core, const Elf64_Phdr *segment)
{
    Elf_Data *data = elf_getdata_rawchunk(core->elf->elf, (int64_t)segment->p_offset,
                                          segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr header;

    for (size_t at = 0, name, body; data && (at = gelf_getnote(data, at, &header, &name, &body));) {
        const char *owner = (const char *)data->d_buf + name;
        if ((header.n_namesz == sizeof "CORE" && memcmp(owner, "CORE", sizeof "CORE") == 0) ||
            (header.n_namesz == sizeof "LINUX" && memcmp(owner, "LINUX", sizeof "LINUX") == 0))
            read_note(core, &(struct note){ header.n_type, (const uint8_t *)data->d_buf + body,
                                            header.n_descsz });
    }
    return data;
}

static void read_segments(struct core_file *core)
{
    const struct elf_file *elf = core->elf;

    core->whole_size = elf->header.e_phoff + elf->header.e_phnum * sizeof(Elf64_Phdr);
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_filesz && segment->p_offset + segment->p_filesz > core->whole_size)
            core->whole_size = segment->p_offset + segment->p_filesz;
        if (segment->p_type == PT_LOAD)
            ranges_add(&core->arena, &core->segments, segment->p_vaddr,
                       segment->p_vaddr + segment->p_memsz, segment);
    }
    ranges_sort(&core->segments);
}

struct error *core_file_init(struct core_file *core, struct elf_file *elf, const char *path)
{
    *core = (struct core_file){ .elf = elf, .name = "", .command = "" };
    if (elf && elf->header.e_type != ET_CORE)
        return error_create(EINVAL,
                            "%s is a program or a library, not a core file; name the core "
                            "file, and give a program with --exe",
                            path);
    core->arch = elf ? arch_for_machine(elf->header.e_machine) : NULL;
    if (!core->arch)
        return error_create(EINVAL,
                            "%s is damaged, or is not the core file of a 64-bit x86_64 or "
                            "aarch64 process; try gdb",
                            path);
    read_segments(core);

    const Elf64_Phdr *notes = elf_file_segment(elf, PT_NOTE);
    if (notes && read_notes(core, notes) && core->threads.count) {
        core->pid = core->pid ?: core->threads.items[0].tid;
        return NULL;
    }
    if (core->whole_size > elf->size)
        return error_create(EINVAL,
                            "%s is truncated, at %zu of %" PRIu64 " bytes, and its threads are "
                            "lost; check `ulimit -c` and free space, and dump again",
                            path, elf->size, core->whole_size);
    return error_create(EINVAL, "%s is damaged: it records no thread", path);
}

void core_file_deinit(struct core_file *core)
{
    elf_file_close(core->elf);
    arena_deinit(&core->arena);
}

enum core_content core_file_read(const struct core_file *core, uint64_t address, void *buffer,
                                 size_t size)
{
    const struct range *range = ranges_find(&core->segments, address);
    const Elf64_Phdr *segment = range ? range->item : NULL;
    uint64_t into = range ? address - range->start : 0;

    if (!segment || into >= segment->p_filesz || size > segment->p_filesz - into)
        return CORE_OMITS;

    uint64_t offset = segment->p_offset + into;
    if (offset > core->elf->size || size > core->elf->size - offset)
        return CORE_LOST;
    memcpy(buffer, core->elf->bytes + offset, size);
    return CORE_HAS;
}
