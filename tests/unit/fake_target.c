#include "tests/unit/fake_target.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"

enum { MOST_SYMBOLS = 12 };

/* The start of a shared library that has only dynamic symbols. */
struct elf_head {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic[6];
    Elf64_Sym symbols[MOST_SYMBOLS];
    uint32_t hash[3 + MOST_SYMBOLS]; /* one bucket, so one chain */
    char names[896], soname[64];     /* one string table */
};

_Static_assert(sizeof(struct elf_head) <= FAKE_CODE, "the code follows it");

static void fill_symbols(struct elf_head *head, const struct fake_symbol *symbols)
{
    uint32_t count = 1, names = 1;

    for (; symbols->name; symbols++, count++) {
        assert_true(count < MOST_SYMBOLS);
        head->symbols[count] = (Elf64_Sym){
            .st_name = names,
            .st_info =
                ELF64_ST_INFO(STB_GLOBAL, symbols->offset < FAKE_PAGE ? STT_FUNC : STT_OBJECT),
            .st_shndx = 1,
            .st_value = symbols->offset,
            .st_size = symbols->size,
        };
        names += snprintf(head->names + names, sizeof head->names - names, "%s", symbols->name) + 1;
        head->hash[3 + count] = count - 1;
    }
    head->hash[0] = 1;
    head->hash[1] = count;
    head->hash[2] = count - 1;
}

static struct elf_head make_head(const struct arch *arch, const char *soname,
                                 const struct fake_symbol *symbols)
{
    const size_t dynamic = offsetof(struct elf_head, dynamic);
    struct elf_head head = {
        .header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                    .e_type = ET_DYN,
                    .e_machine = arch->elf_machine,
                    .e_version = EV_CURRENT,
                    .e_phoff = offsetof(struct elf_head, segments),
                    .e_ehsize = sizeof head.header,
                    .e_phentsize = sizeof head.segments[0],
                    .e_phnum = COUNT_OF(head.segments) },
        .segments = {
            { PT_LOAD, PF_R | PF_X, 0, 0, 0, FAKE_PAGE, FAKE_PAGE, FAKE_PAGE },
            { PT_LOAD, PF_R | PF_W, FAKE_PAGE, FAKE_PAGE, FAKE_PAGE, FAKE_PAGE, FAKE_PAGE, FAKE_PAGE },
            { PT_DYNAMIC, PF_R, dynamic, dynamic, dynamic, sizeof head.dynamic, sizeof head.dynamic, 8 },
        },
        .dynamic = { { DT_SYMTAB, { offsetof(struct elf_head, symbols) } },
                     { DT_HASH, { offsetof(struct elf_head, hash) } },
                     { DT_STRTAB, { offsetof(struct elf_head, names) } },
                     { DT_STRSZ, { sizeof head.names + sizeof head.soname } },
 { DT_SONAME, { sizeof head.names } } },
    };

    snprintf(head.soname, sizeof head.soname, "%s", soname);
    fill_symbols(&head, symbols);
    return head;
}

void fake_add_module(struct fake_target *fake, const char *path, uint64_t base, const void *code,
                     size_t size, const struct fake_symbol *symbols)
{
    struct elf_head head = make_head(fake->process.arch, path_base_name(path), symbols);
    int file = memfd_create(path_base_name(path), MFD_CLOEXEC);

    memcpy(fake->bytes + base, &head, sizeof head);
    memcpy(fake->bytes + base + FAKE_CODE, code, size);
    assert_int_equal(write(file, fake->bytes + base, (size_t)2 * FAKE_PAGE), 2 * FAKE_PAGE);
    fake->module_files[fake->module_count++] = file;
    for (uint64_t offset = 0; offset <= FAKE_PAGE; offset += FAKE_PAGE)
        list_add(&fake->arena, &fake->process.mappings,
                 (struct mapping){ base + offset, base + offset + FAKE_PAGE, offset, 1,
                                   fake->module_count, path, true, offset != 0, offset == 0, false,
                                   false });
}

struct thread_snapshot *fake_add_thread(struct fake_target *fake, const char *name, uint64_t pc)
{
    struct thread_snapshot *thread = arena_new(&fake->arena, struct thread_snapshot);
    uint64_t stack = FAKE_STACKS + fake->process.threads.count * FAKE_PAGE;

    thread->tid = thread->inner_tid = FAKE_PID + (pid_t)fake->process.threads.count;
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->state = 'S';
    thread->registers = (struct registers){ .pc = pc, .known = UINT32_MAX };
    register_set(&thread->registers, fake->process.arch->stack_pointer, stack + FAKE_PAGE / 2);
    list_add(&fake->arena, &fake->process.mappings,
             (struct mapping){ .start = stack,
                               .end = stack + FAKE_PAGE,
                               .path = "",
                               .readable = true,
                               .writable = true });
    list_add(&fake->arena, &fake->process.threads, thread);
    return thread;
}

void fake_block(struct fake_target *fake, struct thread_snapshot *thread, const char *call,
                uint64_t first, uint64_t second, uint64_t third)
{
    const struct call_type *type = fake->process.arch->calls;

    while (type->name && !string_is(type->name, call))
        type++;
    assert_non_null(type->name);
    thread->call =
        (struct system_call){ type->kind, type->number, type->name, { first, second, third } };
}

void fake_write(struct fake_target *fake, uint64_t address, uint64_t value, size_t size)
{
    memcpy(fake->bytes + address, &value, size);
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct fake_target *fake = context;

    return mapping_at(&fake->process.mappings, address) && address + size <= FAKE_SIZE &&
           memcpy(buffer, fake->bytes + address, size);
}

static int open_mapped(void *context, const struct mapping *mapping)
{
    return dup(((struct fake_target *)context)->module_files[mapping->inode - 1]);
}

static int open_path(void *context, const char *path)
{
    (void)context, (void)path;
    return -1;
}

static struct error *open_process(struct capture *capture, pid_t id, struct process_snapshot **ret)
{
    assert_int_equal(id, FAKE_PID);
    *ret = &((struct fake_target *)capture)->process;
    return NULL;
}

static void close_process(struct process_snapshot *process)
{
    (void)process;
}

static struct error *look(struct process_snapshot *process, const struct look_request *request)
{
    struct fake_target *fake = process->memory.context;

    (void)request;
    if (fake->before_look)
        fake->before_look(fake);
    return NULL;
}

static bool has_moved(struct process_snapshot *process, struct thread_snapshot *thread)
{
    struct fake_target *fake = process->memory.context;

    if (fake->before_recheck)
        fake->before_recheck(fake);
    return thread->running;
}

static bool read_afresh(struct process_snapshot *process, uint64_t address, void *buffer,
                        size_t size)
{
    return memory_read(&process->memory, address, buffer, size);
}

static void destroy(struct capture *capture)
{
    struct fake_target *fake = (struct fake_target *)capture;

    for (size_t i = 0; i < fake->module_count; i++)
        close(fake->module_files[i]);
    arena_deinit(&fake->arena);
    free(fake);
}

struct fake_target *fake_target_create(const struct arch *arch)
{
    struct fake_target *fake = alloc_zeroed(1, sizeof *fake);

    fake->capture = (struct capture){ .open = open_process,
                                      .close = close_process,
                                      .look = look,
                                      .destroy = destroy,
                                      .has_moved = has_moved,
                                      .read_afresh = read_afresh };
    fake->files = (struct target_files){ .open_mapped = open_mapped,
                                         .open_path = open_path,
                                         .context = fake };
    fake->process = (struct process_snapshot){ .pid = FAKE_PID,
                                               .inner_pid = FAKE_PID,
                                               .arch = arch,
                                               .arch_name = arch->name,
                                               .rank = -1,
                                               .pause = -1,
                                               .memory = { read_memory, fake },
                                               .files = &fake->files };
    return fake;
}

void fake_inspect(struct fake_target *fake, int64_t watch, struct report *ret)
{
    struct inspector *inspector =
        inspector_create_with(&(struct inspect_options){ .watch = watch }, &fake->capture);

    inspector_add_target(inspector, FAKE_PID);
    assert_null(inspector_inspect(inspector, ret));
    inspector_destroy(inspector);
}
