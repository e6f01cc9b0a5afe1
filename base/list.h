/* Growing arrays in an arena. A zeroed list is empty. Growth moves the items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/arena.h"

/* The body of a list type: `struct pid_list LIST_OF(pid_t);` or `struct LIST_OF(int) numbers;`. */
#define LIST_OF(type)                                                                              \
    {                                                                                              \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

struct pid_list LIST_OF(pid_t);
struct string_list LIST_OF(const char *);

/* Appends the value, which may be a compound literal, and gives the address of the new item. */
#define list_add(arena, list, ...)                                                                 \
    ({                                                                                             \
        __typeof__(list) list_ = (list);                                                           \
        __typeof__(*list_->items) item_ = (__VA_ARGS__);                                           \
        if (list_->count >= list_->capacity)                                                       \
            list_->items = list_grow(arena, list_->items, list_->count, &list_->capacity,          \
                                     sizeof(__typeof__(item_)));                                   \
        list_->items[list_->count] = item_;                                                        \
        &list_->items[list_->count++];                                                             \
    })

/* Loops with `item` pointing at each item. The list must not grow meanwhile. */
#define list_each(item, list)                                                                      \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (item) && (item) < (list)->items + (list)->count; (item)++)

void *list_grow(struct arena *arena, const void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

bool pid_list_has(const struct pid_list *list, pid_t id);
