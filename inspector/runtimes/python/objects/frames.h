/* CPython's interpreters, thread states and frames. */
#pragma once

#include "inspector/runtimes/python/objects/code.h"

struct python_frame {
    uint64_t address;
    const struct python_code *code;
    size_t offset; /* in bytes, of the instruction that it is at; it may be that of its cache */
    uint64_t globals;
    bool is_entry; /* C code called it, so it is the outermost of one call of the evaluator */
    /* For an entry, from 3.10: an address in the evaluator's native frame. Else 0. */
    uint64_t native_stack;
};
struct python_frames LIST_OF(struct python_frame);

struct python_thread {
    uint64_t address, interpreter;
    uint64_t pthread;   /* its pthread_t, which is threading.get_ident() */
    uint64_t inner_tid; /* from 3.11; else 0 */
};
struct python_threads LIST_OF(struct python_thread);

/* A block of a frame, up to 3.10. `handler` is a byte offset, and `opcode` is the SETUP_*. */
struct python_block {
    int opcode;
    size_t handler, depth;
};
struct python_blocks LIST_OF(struct python_block);

/* The main one is last. */
struct python_objects python_interpreters(struct python *python);
/* From sys.modules of that interpreter. */
uint64_t python_module(struct python *python, uint64_t interpreter, const char *name);
/* Of all interpreters. */
struct python_threads python_threads(struct python *python);

/* Innermost first. The list ends early at a frame that makes no sense. */
struct python_frames python_thread_frames(struct python *python,
                                          const struct python_thread *thread);
/* The frame of a generator, coroutine or asynchronous generator that has not finished. */
bool python_generator_frame(struct python *python, uint64_t generator, struct python_frame *ret);
/* What a suspended one awaits, or delegates to with `yield from`. */
uint64_t python_generator_awaits(struct python *python, uint64_t generator);
bool python_generator_is_running(struct python *python, uint64_t generator);

int python_frame_line(struct python *python, const struct python_frame *frame);
/* The variable in that slot, or of that name. A cell gives its contents. */
uint64_t python_frame_slot(struct python *python, const struct python_frame *frame, size_t index);
uint64_t python_frame_local(struct python *python, const struct python_frame *frame,
                            const char *name);
struct python_items python_frame_locals(struct python *python, const struct python_frame *frame);
/* An entry of the value stack, from the bottom and without tag. Those above the top are stale. */
uint64_t python_frame_stack(struct python *python, const struct python_frame *frame, size_t index);
/* Outermost first. */
struct python_blocks python_frame_blocks(struct python *python, const struct python_frame *frame);
