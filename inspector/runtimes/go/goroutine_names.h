/* What a goroutine is called, and whose code a frame is. */
#pragma once

#include "inspector/runtimes/go/records/goroutine.h"
#include "unwind/stack/unwind.h"

struct goroutine_name {
    const char *text;  /* the function that it was started with, less the compiler's wrapper */
    bool housekeeping; /* it runs only the runtime's own code */
};

/* False if its start does not tell, so that its frames must. */
bool name_by_start(struct go_program *program, const struct goroutine *goroutine,
                   struct goroutine_name *ret);
struct goroutine_name name_by_frames(struct go_program *program, const struct goroutine *goroutine,
                                     const struct frames *frames);

/* Whether a Go source file is the standard library's, or made by the toolchain. Accepts null. */
bool is_toolchain_file(struct module *module, const char *file);
