/*
 * Usage: modelled_share ELF-FILE...
 *
 * Prints the share of the instructions in each file's .text that the emulator models, and the
 * commonest of the rest. The files may be for either CPU.
 */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "aarch64/arch.h"
#include "base/attributes.h"
#include "unwind/cpu/disassembler.h"
#include "x86_64/arch.h"

enum { MOST_NAMES = 1024, NAMES_SHOWN = 12 };

struct gap {
    char name[CS_MNEMONIC_SIZE];
    size_t count;
};

struct tally {
    size_t total, modelled;
    struct gap gaps[MOST_NAMES];
};

static struct cpu {
    const struct arch *arch;
    size_t alignment;
    struct disassembler namer;
} cpus[] = {
    { &x86_64_arch, 1, { .cpu = CS_ARCH_X86, .mode = CS_MODE_64 } },
    { &aarch64_arch, 4, { .cpu = CS_ARCH_ARM64, .mode = CS_MODE_ARM } },
};

static void add_gap(struct tally *tally, const char *name)
{
    struct gap *gap = tally->gaps;

    while (gap < &tally->gaps[MOST_NAMES - 1] && gap->count && strcmp(gap->name, name) != 0)
        gap++;
    snprintf(gap->name, sizeof gap->name, "%s", name);
    gap->count++;
}

static int commonest_first(const void *a, const void *b)
{
    size_t first = ((const struct gap *)a)->count, second = ((const struct gap *)b)->count;

    return (first < second) - (first > second);
}

static void count_code(struct cpu *cpu, const uint8_t *code, size_t size, struct tally *tally)
{
    for (size_t at = 0; at < size; tally->total++) {
        struct instruction instruction;
        bool decoded = cpu->arch->decode(code + at, size - at, at, &instruction);
        if (decoded && !instruction.unmodelled) {
            tally->modelled++;
        } else {
            const cs_insn *named = disassemble(&cpu->namer, code + at, size - at, at);
            add_gap(tally, named ? named->mnemonic : "(no name)");
        }
        at += decoded ? instruction.length : cpu->alignment;
    }
}

static Elf_Data *find_text(Elf *elf)
{
    size_t names;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         !elf_getshdrstrndx(elf, &names) && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".text") == 0)
            return elf_getdata(section, NULL);
    return NULL;
}

static bool report(const char *path, Elf *elf)
{
    struct tally tally = { 0 };
    GElf_Ehdr header;
    Elf_Data *text = gelf_getehdr(elf, &header) ? find_text(elf) : NULL;

    for (size_t i = 0; text && i < COUNT_OF(cpus); i++)
        if (cpus[i].arch->elf_machine == header.e_machine)
            count_code(&cpus[i], text->d_buf, text->d_size, &tally);
    if (!tally.total)
        return false;
    printf("%s: %.2f%% of %zu instructions\n   ", path,
           100.0 * (double)tally.modelled / (double)tally.total, tally.total);
    qsort(tally.gaps, MOST_NAMES, sizeof tally.gaps[0], commonest_first);
    for (size_t i = 0; i < NAMES_SHOWN && tally.gaps[i].count; i++)
        printf(" %s %zu", tally.gaps[i].name, tally.gaps[i].count);
    printf("\n");
    return true;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        fprintf(stderr, "usage: modelled_share ELF-FILE...\n");
        return 2;
    }
    elf_version(EV_CURRENT);
    for (int i = 1; i < count; i++) {
        int file = open(arguments[i], O_RDONLY);
        Elf *elf = elf_begin(file, ELF_C_READ, NULL);
        bool reported = report(arguments[i], elf);
        elf_end(elf);
        if (file >= 0)
            close(file);
        if (!reported) {
            fprintf(stderr, "%s: cannot read x86_64 or aarch64 code from it\n", arguments[i]);
            return 2;
        }
    }
    return 0;
}
