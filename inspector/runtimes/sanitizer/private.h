/* What the files of this folder share. */
#pragma once

#include "inspector/runtimes/libc/libc.h"
#include "inspector/waits/recognise.h"

struct sanitizer {
    struct module *module; /* null if none was found; with clang, the program itself */
    const char *name;      /* "ThreadSanitizer" */
    bool is_shared;        /* the module has none of the program's own code */
};

const struct sanitizer *process_sanitizer(const struct process *process);

/* Whether the frame is in the runtime's module, has no name, and has such a string literal. */
bool nameless_frame_mentions(const struct thread *thread, size_t index, const char *patterns);
bool is_stopping_the_world(const struct thread *thread);

futex_recogniser recognise_sanitizer;
bool recognise_lost_tracer(struct thread *thread);
bool recognise_sanitizer_spin(struct thread *thread, const struct polled_word *word);
struct situation sanitizer_situation(const struct thread *thread);
