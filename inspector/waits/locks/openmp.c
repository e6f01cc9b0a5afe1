/* GCC's OpenMP barriers and locks, and LLVM's barriers. Both libraries are usually stripped. */
#include "base/strings.h"
#include "inspector/waits/locks/locks.h"

/* gomp_barrier_t, from its futex word: the count still awaited has a cache line to itself. */
enum { BARRIER_TOTAL = -4, BARRIER_AWAITED = 60, BARRIER_AWAITED_FINAL = 64 };

static const struct lock_protocol protocol = { .size = 4, .releases = releases_to_zero };

static bool recognise_barrier(struct thread *thread, const struct futex_wait *futex)
{
    uint32_t total = peek32(thread, futex->address + BARRIER_TOTAL);
    uint32_t awaited = peek32(thread, futex->address + BARRIER_AWAITED);
    uint32_t awaited_final = peek32(thread, futex->address + BARRIER_AWAITED_FINAL);

    if (futex->address % 64 != 4 || !total || awaited > total)
        return false;
    struct resource *resource =
        wait_for_object(thread, WAIT_BARRIER, futex->address + BARRIER_TOTAL, "barrier");
    if (!resource)
        return true;
    resource_entitle(resource, "an OpenMP barrier");
    if (awaited < total)
        resource->detail = resource_printf(resource, "%u of %u arrived", total - awaited, total);
    if (awaited < total && awaited_final && awaited_final < total)
        resource->detail = resource_printf(resource, "%s, and %u at the end of the parallel region",
                                           resource->detail, total - awaited_final);
    return true;
}

bool recognise_openmp(struct thread *thread, const struct futex_wait *futex)
{
    const struct module *module = thread_module(thread, 0);
    bool in_shared_library =
        module && string_starts_with(path_base_name(module_path(module)), "libgomp");

    if (!thread_has_frame(thread, DEPTH_ONE_HELPER, "gomp_* GOMP_*") && !in_shared_library)
        return false;
    /* A contended lock is -1, and so is an awaited semaphore, which only `ordered` uses. */
    if (futex->value != UINT32_MAX || thread_has_frame(thread, DEPTH_TWO_HELPERS, "*ordered*"))
        return recognise_barrier(thread, futex);

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "OpenMP lock");
    if (!resource)
        return true;
    resource_set_ownerless(resource, futex->address, &protocol);
    if (in_shared_library && space_module_at(thread->process->space, futex->address) == module)
        resource_entitle(resource, "OpenMP's unnamed critical section");
    return true;
}

/* Each waiter sleeps on a condition variable of its own, and nothing counts them. */
bool recognise_llvm_barrier(struct thread *thread, const struct futex_wait *futex,
                            const struct module *caller)
{
    /* The wait's frames are glibc's, and as many again are allowed for LLVM's. */
    return caller && !futex->timed &&
           string_matches(path_base_name(module_path(caller)), "libomp.so* libiomp5.so*") &&
           thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_wait") &&
           !thread_has_frame(thread, 2 * WAIT_DEPTH, "*taskwait* *taskgroup*") &&
           wait_simply(thread, WAIT_BARRIER, "an OpenMP barrier");
}
