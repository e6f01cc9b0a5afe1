#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

/* Under AddressSanitizer each allocation gets its own block, so that overruns are caught. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 32 * 1024 };
#endif
enum { FIRST_BLOCK_SIZE = BLOCK_SIZE / 16 };

struct arena_block {
    struct arena_block *older;
    alignas(max_align_t) char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *older;
    void (*function)(void *object);
    void *object;
};

void arena_defer(struct arena *arena, void (*cleanup)(void *object), void *object)
{
    struct arena_cleanup entry = { arena->cleanups, cleanup, object };

    arena->cleanups = arena_copy(arena, &entry, sizeof entry);
}

void arena_deinit(struct arena *arena)
{
    for (struct arena_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->function(cleanup->object);
    while (arena->blocks) {
        struct arena_block *older = arena->blocks->older;
        free(arena->blocks);
        arena->blocks = older;
    }
    *arena = (struct arena){ 0 };
}

static char *add_block(struct arena *arena, struct arena_block *block)
{
    block->older = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

/* Most arenas stay small, and a batch has several for each process. */
static void add_shared_block(struct arena *arena, size_t least)
{
    size_t size = MIN(MAX(2 * MAX(arena->shared_size, least), FIRST_BLOCK_SIZE), BLOCK_SIZE);

    arena->next = add_block(arena, allocated(malloc(sizeof(struct arena_block) + size)));
    arena->left = size;
    arena->shared_size += size;
}

static bool needs_own_block(size_t size)
{
    return (ptrdiff_t)size >= BLOCK_SIZE / 4;
}

static void *take_shared(struct arena *arena, size_t size)
{
    size_t padded = (size + alignof(max_align_t) - 1) & -alignof(max_align_t);

    if (!arena->next || padded > arena->left)
        add_shared_block(arena, padded);
    arena->next += padded;
    arena->left -= padded;
    return arena->next - padded;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    ptrdiff_t wanted = 0;

    if (__builtin_mul_overflow(count, size, &wanted))
        allocated(NULL);
    if (needs_own_block(wanted))
        return add_block(arena, alloc_zeroed(1, sizeof(struct arena_block) + wanted));
    return memset(take_shared(arena, wanted), 0, wanted);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = needs_own_block(size) ? arena_alloc(arena, 1, size) : take_shared(arena, size);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_strndup(struct arena *arena, const char *text, size_t most)
{
    size_t length = strnlen(text, most);

    return memcpy(arena_alloc(arena, 1, length + 1), text, length);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    char brief[256];
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(brief, sizeof brief, format, arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_alloc(arena, 1, size);
    if (size <= sizeof brief)
        memcpy(text, brief, size - 1);
    else
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}
