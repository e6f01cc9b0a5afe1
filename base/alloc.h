/* Heap memory. Running out of it ends the program with status 2, which releases any tracee. */
#pragma once

#include <stddef.h>

/* Returns `pointer`, the result of an allocation, unless it is null. */
void *allocated(void *pointer) __attribute__((returns_nonnull));

/* `count` zeroed items. */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));

/* For CLEANUP: each takes the address of the variable. A null pointer or -1 is left alone. */
void free_pointer(void *address_of_pointer);
void close_descriptor(const int *descriptor);
