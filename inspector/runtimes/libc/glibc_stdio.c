/* The lock of a FILE: a word, a count, and the owner's pthread_t. */
#include "inspector/runtimes/libc/private.h"
#include "unwind/symbols/symbols.h"

enum { LOCK_COUNT = 4, LOCK_OWNER = 8 };
/* In struct _IO_FILE, which is part of the ABI. fopen puts the lock right after it. */
enum { FILE_NUMBER = 0x70, FILE_LOCK = 0x88, FILE_SIZE = 0xe0 };

/* Null if the lock belongs to no stream that we can find. */
static const char *name_stream(struct thread *thread, uint64_t lock)
{
    static const char *const streams[][2] = {
        { "_IO_2_1_stdin_", "the stdio lock of stdin" },
        { "_IO_2_1_stdout_", "the stdio lock of stdout" },
        { "_IO_2_1_stderr_", "the stdio lock of stderr" },
    };
    struct process *process = thread->process;
    struct module *module = space_module_at(process->space, lock);
    struct symbol stream;

    for (size_t i = 0; module && i < COUNT_OF(streams); i++)
        if (module_find_symbol(module, streams[i][0], &stream) &&
            peek64(thread, stream.address + FILE_LOCK) == lock)
            return streams[i][1];
    if (peek64(thread, lock - FILE_SIZE + FILE_LOCK) != lock)
        return NULL;
    return arena_printf(&process->scene->arena, "the stdio lock of the stream on descriptor %d",
                        (int)peek32(thread, lock - FILE_SIZE + FILE_NUMBER));
}

bool recognise_glibc_stdio(struct thread *thread, const struct futex_wait *futex)
{
    /* A larger count of flockfile calls is taken for other data, such as half of a pointer. */
    enum { DEEPEST_NESTING = 1 << 16 };
    struct process *process = thread->process;
    uint64_t descriptor = peek64(thread, futex->address + LOCK_OWNER);

    if (futex->value != 2 || !futex->private || futex->timed || futex->address % 8 ||
        peek32(thread, futex->address + LOCK_COUNT) > DEEPEST_NESTING)
        return false;
    const struct thread *owner = thread_of_descriptor(process, descriptor);
    const char *stream = name_stream(thread, futex->address);
    if (!owner && !stream)
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "lock");
    if (!resource)
        return true;
    const struct known_lock *known = find_glibc_lock(thread);
    resource_entitle(resource, stream ? stream : known ? known->title : "a stdio lock");
    resource_set_owner_descriptor(resource, futex->address + LOCK_OWNER);
    return true;
}
