/* The calls that a goroutine's frames have deferred. */
#pragma once

#include "inspector/model/thread_view.h"
#include "inspector/runtimes/go/records/program.h"

/*
 * Gives the frame's closures, in `arena`, in the order in which they will run. `linked` starts as
 * g._defer, and moves along that list as the frames are given from the innermost outwards.
 */
struct go_addresses go_frame_defers(struct go_program *program, const struct frame *frame,
                                    uint64_t *linked, struct arena *arena);
