#include "inspector/holders/wakers/library_calls.h"

#include <sys/param.h>

#include "base/strings.h"

/* Queues move tasks of a few words. Anything longer is data, which no branch to a wake needs. */
enum { MOST_BYTES_MOVED = 512 };

/* The first row that fits counts. A static glibc puts underscores before some names. */
static const struct {
    const char *names;
    enum library_call call;
} known_calls[] = {
    { "*pthread_cond_signal *pthread_cond_broadcast cnd_signal cnd_broadcast g_cond_signal "
      "g_cond_broadcast",
      LIBRARY_SIGNALS },
    { "*pthread_cond_*wait cnd_*wait g_cond_wait*", LIBRARY_WAITS },
    { "*pthread_join thrd_join", LIBRARY_JOINS },
    { "sem_post __new_sem_post", LIBRARY_POSTS },
    { "sem_wait sem_timedwait sem_clockwait __new_sem_wait", LIBRARY_TAKES },
    { "*pthread_barrier_wait", LIBRARY_ARRIVES },
    { "*pthread_mutex_*unlock *pthread_rwlock_unlock pthread_spin_unlock mtx_unlock g_mutex_unlock "
      "*pthread_mutex_init *pthread_cond_init sem_init pthread_setcancel* pthread_sigmask",
      LIBRARY_SUCCEEDS },
    { "*pthread_mutex_*lock *pthread_rwlock_*lock pthread_spin_*lock mtx_*lock g_mutex_lock",
      LIBRARY_LOCKS },
    { "write __write __libc_write eventfd_write", LIBRARY_WRITES },
    { "poll ppoll select epoll_wait epoll_pwait*", LIBRARY_POLLS },
    { "syscall", LIBRARY_SYSTEM_CALL },
    { "*pthread_once", LIBRARY_ONCE },
    { "__tls_get_addr pthread_self pthread_getspecific", LIBRARY_ENTERED },
    { "malloc operator*new* g_malloc g_slice_alloc __rust_alloc", LIBRARY_ALLOCATES },
    { "calloc", LIBRARY_ALLOCATES_ZEROS },
    { "memcpy memmove __memcpy_* __memmove_*", LIBRARY_COPIES },
    { "memset __memset_*", LIBRARY_FILLS },
    { "free operator*delete* g_free g_slice_free* __rust_dealloc std::*ostream* std::io::stdio::* "
      "core::fmt::*",
      LIBRARY_UNKNOWN },
};

bool is_runtime_code(struct process *process, uint64_t address)
{
    struct module *module = space_module_at(process->space, address);

    return !module || process_classify_frame(process, module, NULL) != FRAME_UNKNOWN;
}

enum library_call classify_library_call(struct process *process, const struct callee *callee)
{
    for (size_t i = 0; i < COUNT_OF(known_calls); i++)
        if (string_matches(callee->name, known_calls[i].names))
            return known_calls[i].call;
    return is_runtime_code(process, callee->address) ? LIBRARY_UNKNOWN : LIBRARY_NONE;
}

/* Each block has a range of its own, above any that a process can map. */
static struct value allocate(const struct explorer *explorer)
{
    enum { FIRST_BIT = 57, BLOCK_BITS = 24 };

    return (struct value){ (UINT64_C(1) << FIRST_BIT) + ((uint64_t)explorer->steps << BLOCK_BITS),
                           true };
}

/* Copies from `source` if there is one, and otherwise repeats the byte `fill`. */
static void write_range(struct explorer *explorer, struct path *path, struct value to,
                        struct value size, const struct value *source, struct value fill)
{
    fill.bits = (uint8_t)fill.bits * UINT64_C(0x0101010101010101);
    if (!to.known || !size.known)
        return;

    /* The ranges may overlap, so all is read from the memory as it was. */
    const struct emulator before = path->emulator;
    for (uint64_t done = 0, end = MIN(size.bits, MOST_BYTES_MOVED); done < end;) {
        unsigned part = end - done >= 8 ? 8 : 1;
        struct value value = source ? *source : fill;
        if (source && source->known)
            value = emulator_load(&before, &explorer->view->memory, source->bits + done, part);
        emulator_store(&path->emulator, &explorer->arena, to.bits + done, part, value);
        done += part;
    }
}

struct value run_memory_call(struct explorer *explorer, struct path *path, enum library_call call)
{
    struct value first = path_argument(explorer, path, 0);
    struct value second = path_argument(explorer, path, 1);

    if (call == LIBRARY_COPIES || call == LIBRARY_FILLS) {
        write_range(explorer, path, first, path_argument(explorer, path, 2),
                    call == LIBRARY_COPIES ? &second : NULL, second);
        return first;
    }

    struct value block = allocate(explorer);
    if (call == LIBRARY_ALLOCATES_ZEROS)
        write_range(explorer, path, block,
                    (struct value){ first.bits * second.bits, first.known && second.known }, NULL,
                    (struct value){ 0, true });
    return block;
}

/* In glibc and in musl, a semaphore starts with its count. */
bool change_semaphore(struct explorer *explorer, struct path *path, int change)
{
    struct value semaphore = path_argument(explorer, path, 0);
    struct value count = { 0 };

    if (semaphore.known)
        count = emulator_load(&path->emulator, &explorer->view->memory, semaphore.bits, 4);
    if (!count.known || (int64_t)(int32_t)count.bits + change < 0)
        return false;
    count.bits = (uint32_t)(count.bits + change);
    emulator_store(&path->emulator, &explorer->arena, semaphore.bits, 4, count);
    return true;
}
