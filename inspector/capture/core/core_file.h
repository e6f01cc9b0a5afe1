/* An ELF core file, as the kernel or gdb's gcore writes it. Any of it may be corrupt. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "unwind/elf/elf_file.h"
#include "unwind/elf/ranges.h"
#include "unwind/elf/space.h"

struct core_thread {
    pid_t tid;
    struct register_set set;
    uint64_t thread_pointer, signature_mask; /* 0 unless they have notes of their own */
};

/* A zeroed one may be given to core_file_deinit. */
struct core_file {
    struct arena arena;
    struct elf_file *elf;
    const struct arch *arch;
    uint64_t whole_size;    /* more than the file's if that is truncated */
    struct ranges segments; /* each item is an Elf64_Phdr */

    pid_t pid, parent;
    const char *name, *command;
    bool forked_without_exec;
    int signal; /* that the first thread had; or 0 */
    uint64_t entry, vdso;
    struct LIST_OF(struct core_thread) threads;
    struct mapping_list files; /* only their addresses, offsets and paths */
};

/* Takes over `elf`, even on failure. `path` is for messages. */
struct error *core_file_init(struct core_file *core, struct elf_file *elf, const char *path);
void core_file_deinit(struct core_file *core);

enum core_content { CORE_HAS, CORE_OMITS, CORE_LOST };

/* Reads within one page. A dump omits what it expects to be found in the mapped files. */
enum core_content core_file_read(const struct core_file *core, uint64_t address, void *buffer,
                                 size_t size);
