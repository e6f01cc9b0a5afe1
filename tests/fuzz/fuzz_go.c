/*
 * Go's tables. A real program's are too large for random changes to hit what is read, so this has
 * a tiny one, and the input says which of its bits to flip.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/cpus.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/go/go_code.h"
#include "unwind/go/go_image.h"
#include "unwind/go/go_types.h"

enum { TEXT_SIZE = 32, FIELD_OFFSET = 16 };

struct program {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    Elf64_Shdr sections[3];
    char section_names[16];
    uint8_t text[TEXT_SIZE];

    /* The input applies from here on. */
    uint64_t module_data[41];
    uint64_t table[9];
    char names[32], files[8];
    uint32_t units[2];
    uint8_t values[16];
    uint32_t index[4], record[22], inlined[4];
    uint64_t descriptor[10], fields[3];
    char type_name[16], field_name[8];
    char build_info[48];
};

#define OFFSET(member) offsetof(struct program, member)
#define ADDRESS(member) (FAKE_CODE + OFFSET(member))
#define IN_TABLE(member) (OFFSET(member) - OFFSET(table))

/* main.outer, with a frame of 8 bytes. Its second half is main.inner, inlined. All is at x.go:7. */
static const struct program whole = {
    .header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
                .e_type = ET_EXEC,
                .e_version = EV_CURRENT,
                .e_phoff = OFFSET(segment),
                .e_shoff = OFFSET(sections),
                .e_ehsize = sizeof(Elf64_Ehdr),
                .e_phentsize = sizeof(Elf64_Phdr),
                .e_phnum = 1,
                .e_shentsize = sizeof(Elf64_Shdr),
                .e_shnum = 3,
                .e_shstrndx = 1 },
    .segment = { PT_LOAD, PF_R | PF_W | PF_X, .p_vaddr = FAKE_CODE, .p_filesz = sizeof whole,
                 .p_memsz = sizeof whole },
    .sections = { [1] = { 0, SHT_STRTAB, .sh_offset = OFFSET(section_names), .sh_size = 16 },
                  [2] = { 1, SHT_PROGBITS, .sh_offset = OFFSET(build_info), .sh_size = 48 } },
    .section_names = "\0.go.buildinfo",
    .module_data = { ADDRESS(table), ADDRESS(names), [21] = ADDRESS(text) + TEXT_SIZE,
                     [22] = ADDRESS(text), [37] = ADDRESS(descriptor), [38] = ADDRESS(build_info),
                     [40] = ADDRESS(inlined) },
    .table = { 0x08010000fffffff1, 1, 1, 0, IN_TABLE(names), IN_TABLE(units), IN_TABLE(files),
               IN_TABLE(values), IN_TABLE(index) },
    .names = "main.outer\0main.inner[int]",
    .files = "x.go",
    /* At 1, frame sizes; at 4, files; at 7, lines; at 10, inlined calls. */
    .values = { 0, 18, TEXT_SIZE, 0, 2, TEXT_SIZE, 0, 16, TEXT_SIZE, 0, 0, TEXT_SIZE / 2, 2,
                TEXT_SIZE / 2 },
    .index = { 0, sizeof whole.index, TEXT_SIZE },
    .record = { [4] = 1, [5] = 4, [6] = 7, [7] = 3, [10] = 8 << 24, [13] = 10 },
    .inlined = { 0, sizeof "main.outer" },
    /* A structure whose one field has the structure's own type. */
    .descriptor = { 64, 0, 0x1908080200000000, 0, 0, OFFSET(type_name) - OFFSET(descriptor), 0,
                    ADDRESS(fields), 1, 1 },
    .fields = { ADDRESS(field_name), ADDRESS(descriptor), FIELD_OFFSET },
    .type_name = "\0\n*runtime.g",
    .field_name = "\0\5sched",
    .build_info = "\xff Go buildinf:..................\x08go1.21.0",
};

static void explore_code(const struct fake_target *target, uint64_t pc)
{
    CLEANUP(frames_deinit) struct frames frames = { 0 };
    struct go_function function, wrapped;

    fake_target_unwind(target, arch_of_host(), pc, pc % 2, &frames);
    if (!go_function_at(target->space, pc, &function))
        return;
    if (pc < function.entry || pc >= function.end || go_frame_size(&function, pc) < -1)
        abort();
    go_wrapped_function(&function, &wrapped);
}

/* Whether all that the undamaged program says is read. */
static bool explore(const struct fake_target *target)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct module *module = space_module_at(target->space, FAKE_CODE);
    const struct go_call *calls;

    if (!module_go_image(module))
        return false;
    for (uint64_t at = 0; at <= TEXT_SIZE; at += 5)
        explore_code(target, ADDRESS(text) + at);

    int release = module_go_release(module);
    int offset = module_go_field(module, "runtime.g", "sched.sched");
    const char *type = module_go_type_name(module, ADDRESS(descriptor), &arena);
    return go_calls_at(target->space, ADDRESS(text) + TEXT_SIZE - 1, &calls) == 2 &&
           string_is(calls[0].function, "main.inner[...]") && string_is(calls[1].file, "x.go") &&
           calls[1].line == 7 && release == 21 && offset == 2 * FIELD_OFFSET &&
           string_is(type, "runtime.g");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(close_descriptor) int file = memfd_create("program", MFD_CLOEXEC);
    CLEANUP(fake_target_deinit) struct fake_target target;
    struct program program = whole;
    bool damaged = false;

    program.header.e_machine = arch_of_host()->elf_machine;
    for (size_t i = 0; i < size && OFFSET(module_data) + i < sizeof program; i++) {
        ((uint8_t *)&program)[OFFSET(module_data) + i] ^= data[i];
        damaged |= data[i];
    }
    if (write(file, &program, sizeof program) != sizeof program)
        abort();
    fake_target_init(&target, arch_of_host(), (const uint8_t *)&program, sizeof program, file);
    if (!explore(&target) && !damaged)
        abort();
    return 0;
}
