/*
 * Exits when a library runs out of memory, as we do when our own allocations fail. Otherwise libdw
 * crashes, libelf and Capstone act as if the file had less in it, and Jansson blames the input.
 * Only some of their allocations have a hook, so the C library's functions are wrapped instead.
 */
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"

/* AddressSanitizer brings its own allocator and its own handler. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER
#endif
#endif
#if !defined(__SANITIZE_ADDRESS__) && !defined(HAS_ADDRESS_SANITIZER) &&                           \
    (defined(__GLIBC__) || defined(HANGTRACE_STATIC))

/* The names are those of the linker's --wrap, and of glibc's own entry points. */
#ifdef HANGTRACE_STATIC
#define WRAPPER(name) __asm__("__wrap_" #name)
#define ORIGINAL(name) __asm__("__real_" #name)
#else
#define WRAPPER(name) __asm__(#name)
#define ORIGINAL(name) __asm__("__libc_" #name)
#endif

void *original_malloc(size_t size) ORIGINAL(malloc);
void *original_calloc(size_t count, size_t size) ORIGINAL(calloc);
void *original_realloc(void *old, size_t size) ORIGINAL(realloc);
void *checked_malloc(size_t size) WRAPPER(malloc);
void *checked_calloc(size_t count, size_t size) WRAPPER(calloc);
void *checked_realloc(void *old, size_t size) WRAPPER(realloc);

/* A larger request comes from a size in a damaged file. The library is left to reject that file. */
static const size_t largest_honest_request = (size_t)4 << 30;

static void *checked(void *pointer, size_t size)
{
    if (!pointer && size && size < largest_honest_request)
        out_of_memory();
    return pointer;
}

void *checked_malloc(size_t size)
{
    return checked(original_malloc(size), size);
}

void *checked_calloc(size_t count, size_t size)
{
    size_t total;

    return __builtin_mul_overflow(count, size, &total)
               ? NULL
               : checked(original_calloc(count, size), total);
}

void *checked_realloc(void *old, size_t size)
{
    return checked(original_realloc(old, size), size);
}

/* A stack that cannot grow for lack of memory raises SIGSEGV. Any other fault is raised again. */
static void explain_fault(int number)
{
    enum { LARGEST_FRAME = 256 << 10 };

    require_memory(LARGEST_FRAME);
    raise(number);
}

__attribute__((constructor)) static void catch_stack_faults(void)
{
    static char stack[64 << 10];

    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
    sigaction(
        SIGSEGV,
        &(struct sigaction){ .sa_handler = explain_fault, .sa_flags = SA_ONSTACK | SA_RESETHAND },
        NULL);
}

#endif
