/* Arguments and objects, as the DWARF describes them. Strings go to the caller's arena. */
#pragma once

#include "base/list.h"
#include "unwind/stack/unwind.h"

struct argument {
    size_t depth; /* which of the physical frame's `code_location.frames` it belongs to */
    const char *name, *value;
};

struct argument_list LIST_OF(struct argument);

/* Appends the arguments of frame `index` and of the calls inlined into it, as gdb prints them. */
void frame_arguments(struct space *space, const struct memory *memory, const struct frames *frames,
                     size_t index, struct arena *arena, struct argument_list *ret);

/*
 * What a programmer would call the lock-like object that holds `address`: "bank.branches[2].lock".
 * It names the object as a whole, never a field inside a library's type. With no DWARF it is the
 * symbol, with an offset if need be. Null if the address is in no global variable.
 */
const char *name_global_object(struct space *space, uint64_t address, struct arena *arena);

/* The same for an object in or behind a variable of the program's frames: "this->mutex_". */
const char *name_object_from_frames(struct space *space, const struct memory *memory,
                                    const struct frames *frames, uint64_t address,
                                    struct arena *arena);

struct object_field {
    const char *name, *value;
};

struct object_fields {
    const char *object; /* as one of the two functions above names it; or null */
    struct LIST_OF(struct object_field) shown;
    size_t left_out;
};

/*
 * The numbers, flags and enums of the user's record that has the object at `address` as a member,
 * at most a dozen. Never text, a pointer or what one leads to.
 */
struct object_fields read_object_fields(struct space *space, const struct memory *memory,
                                        const struct frames *frames, uint64_t address,
                                        struct arena *arena);
