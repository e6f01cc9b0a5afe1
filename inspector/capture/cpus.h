/* The CPUs that every build knows. */
#pragma once

#include "unwind/cpu/arch.h"

/* For a 64-bit, little-endian ELF file's e_machine; null for any other CPU. */
const struct arch *arch_for_machine(unsigned e_machine);
/* The one that we run on. */
const struct arch *arch_of_host(void);
