/* Go's functions, lines and inlined calls, in the target's addresses. Results live with the image.
 */
#pragma once

#include "unwind/elf/space.h"
#include "unwind/go/function_records.h"

struct go_function {
    struct module *module;
    const char *name; /* as Go's own tracebacks spell it */
    uint64_t entry, end;
    uint32_t defer_return; /* from `entry` to its call of deferreturn; or 0 */
    struct go_record record;
};

/* False if `pc` is in no Go function. */
bool go_function_at(struct space *space, uint64_t pc, struct go_function *ret);
/* The address of its funcdata with that index, one of GO_DATA_*; or 0. */
uint64_t go_function_data(const struct go_function *function, unsigned index);
/* How far the stack pointer has moved between its entry and `pc`; or -1. */
int32_t go_frame_size(const struct go_function *function, uint64_t pc);
/* The function that a wrapper of a `go` or `defer` statement calls. False if that varies. */
bool go_wrapped_function(const struct go_function *wrapper, struct go_function *ret);

/* The calls at `code`, innermost first, down to the function that has the code. 0 if not Go. */
size_t go_calls_at(struct space *space, uint64_t code, const struct go_call **ret);
