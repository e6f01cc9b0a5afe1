#include "base/alloc.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void out_of_memory(void)
{
    static atomic_flag exiting = ATOMIC_FLAG_INIT;

    /* An exit handler, such as the one that restores the terminal, may run out again. */
    if (atomic_flag_test_and_set(&exiting))
        _exit(2);
    fputs("hangtrace: out of memory; free some, or inspect fewer processes at once\n", stderr);
    exit(2);
}

void *allocated(void *pointer)
{
    if (!pointer)
        out_of_memory();
    return pointer;
}

void *mapped(void *address)
{
    return allocated(address == MAP_FAILED ? NULL : address);
}

void require_memory(size_t size)
{
    munmap(mapped(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
           size);
}

bool start_thread(pthread_t *ret, void *(*run)(void *), void *argument)
{
    /* The default is the whole of `ulimit -s`. Our threads call nothing deep. */
    enum { STACK_SIZE = 512 << 10 };
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(ret, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    /* EAGAIN stands both for a stack that could not be mapped and for a limit on threads. */
    if (error)
        require_memory((size_t)2 * STACK_SIZE);
    return !error;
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
    int cause = errno;

    if (*descriptor >= 0)
        close(*descriptor);
    errno = cause;
}
