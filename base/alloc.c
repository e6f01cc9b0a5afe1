#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *allocated(void *pointer)
{
    if (pointer)
        return pointer;
    fputs("hangtrace: out of memory; free some, or inspect fewer processes at once\n", stderr);
    exit(2);
}

void *alloc_zeroed(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void free_pointer(void *address_of_pointer)
{
    free(*(void **)address_of_pointer);
}

void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}
