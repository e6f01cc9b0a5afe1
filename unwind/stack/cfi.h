/* Unwind rules from .eh_frame and .debug_frame, through libdw. */
#pragma once

#include "unwind/elf/module.h"
#include "unwind/stack/rule.h"

/* Null if neither table covers `address`. Each rule is worked out once for all processes. */
const struct frame_rule *module_cfi_rule(struct module *module, uint64_t address);
