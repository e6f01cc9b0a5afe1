/* What has been worked out from one reading. `subject` is any address that its one user owns. */
#pragma once

#include "inspector/runtimes/python/objects/objects.h"

static inline void *python_recall(const struct python *python, const void *subject, uint64_t key)
{
    return map_get(&python->memos, hash_word((uintptr_t)subject, key));
}

static inline void python_remember(struct python *python, const void *subject, uint64_t key,
                                   const void *value)
{
    map_put(python->arena, &python->memos, hash_word((uintptr_t)subject, key), value);
}
