/* Heap memory. Running out of it ends the program with status 2, which releases any tracee. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Prints that memory has run out, and exits. */
_Noreturn void out_of_memory(void);

/* Returns `pointer`, the result of an allocation, unless it is null. */
void *allocated(void *pointer) __attribute__((returns_nonnull));

/* The same for the result of mmap. */
void *mapped(void *address) __attribute__((returns_nonnull));

/* Exits unless `size` bytes can be allocated. Call it after a failure that gives no cause. */
void require_memory(size_t size);

/* Starts a joinable thread. False if the host allows no more threads; lack of memory exits. */
bool start_thread(pthread_t *ret, void *(*run)(void *), void *argument);

/* `count` zeroed items. */
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));

/* For CLEANUP: each takes the address of the variable. A null pointer or -1 is left alone. */
void free_pointer(void *address_of_pointer);
void close_descriptor(const int *descriptor);
