#include "inspector/capture/cpus.h"

#include <link.h>

#include "aarch64/arch.h"
#include "base/attributes.h"
#include "x86_64/arch.h"

/* The linker's name for our own ELF header. */
extern const Elf64_Ehdr own_header __asm__("__ehdr_start");

const struct arch *arch_for_machine(unsigned e_machine)
{
    static const struct arch *const cpus[] = { &x86_64_arch, &aarch64_arch };

    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        if (cpus[i]->elf_machine == e_machine)
            return cpus[i];
    return NULL;
}

const struct arch *arch_of_host(void)
{
    return arch_for_machine(own_header.e_machine);
}
