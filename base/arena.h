/* Memory that is given back all at once. A zeroed `struct arena` is empty and ready. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/attributes.h"

struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    char *next;
    size_t left;
    size_t shared_size; /* of all the blocks that small allocations share */
};

/* Frees everything; the arena is empty and ready again. */
void arena_deinit(struct arena *arena);

/* Has arena_deinit call `cleanup(object)` before it frees anything. The latest is called first. */
void arena_defer(struct arena *arena, void (*cleanup)(void *object), void *object);

/* `count` zeroed items, aligned for any type. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
#define arena_new(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define arena_array(arena, count, type) ((type *)arena_alloc(arena, count, sizeof(type)))

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* Null stays null. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t most);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF(2, 0);
