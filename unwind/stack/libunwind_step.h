/*
 * The stepper that uses libunwind. It reads the tables from the target's memory, by the program
 * headers alone, so it gets through files whose sections mislead libdw.
 */
#pragma once

#include <libunwind.h>

/* The arguments of find_proc_info, for `struct target_files` to pass to libunwind-ptrace. */
struct table_request {
    unw_addr_space_t address_space;
    unw_word_t pc;
    unw_proc_info_t *info;
    int need_unwind_info;
};
