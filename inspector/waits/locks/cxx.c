/* libstdc++'s static guards and futures. Its mutexes are the pthread ones. */
#include "base/strings.h"
#include "inspector/waits/locks/locks.h"
#include "unwind/symbols/symbols.h"

enum { GUARD_PENDING = 0x100, GUARD_WAITING = 0x10000 };
static const uint32_t future_has_waiter = 0x80000000;

static bool ends_initialisation(uint64_t before, uint64_t after)
{
    return (before & GUARD_PENDING) && !(after & GUARD_PENDING);
}

static const struct lock_protocol guard = { .size = 4,
                                            .releases = ends_initialisation,
                                            .release_calls =
                                                "__cxa_guard_release __cxa_guard_abort",
                                            .acquire_calls = "__cxa_guard_acquire" };

/*
 * The function that acquires a guard releases it too. So a release in any frame further out is of
 * an older hold: the static's constructor has asked for that same static.
 */
static void blame_own_constructor(struct resource *resource)
{
    enum { FIRST_OUTER_FRAME = 3 }; /* past syscall, __cxa_guard_acquire and its caller */
    struct step_budget *budget = &resource->process->scene->releaser_budget;

    list_each(waiter, &resource->waiters) {
        if (resource->analysis.holders.count || budget->left <= 0)
            return;
        CLEANUP(thread_view_deinit) struct thread_view view = view_thread(*waiter);
        for (size_t i = FIRST_OUTER_FRAME; i < view.frames.count && i < SITUATION_DEPTH; i++) {
            const struct frame *frame = &view.frames.items[i];
            struct pending_unlock next =
                walk_frame(&view, frame, &resource->ownerless->target, budget);
            if (next.releases && !next.acquires && !frame->guessed) {
                struct holder holder = inferred_holder(*waiter, "is building this static");
                holder.frame = (struct frame_reference){ REFERS_TO_NATIVE, i };
                resource->analysis.candidates.count = 0;
                resource->analysis.holder_note = NULL;
                resource_add_holder(resource, holder);
                break;
            }
        }
    }
}

struct resource *wait_for_static_guard(struct thread *thread, uint64_t address)
{
    static const char prefix[] = "guard variable for ";
    struct resource *resource = wait_for_object(thread, WAIT_ONCE, address, "static guard");
    struct symbol symbol;

    if (!resource)
        return NULL;
    resource->hint = "a function-local static is built under a lock of its own, so two whose "
                     "constructors need each other can deadlock";
    if (space_symbol_at(resource->process->space, resource->address, &symbol) &&
        string_starts_with(symbol.name, prefix)) {
        resource->name = symbol.name + strlen(prefix);
        resource->description =
            resource_printf(resource, "the initialisation of static %s", resource->name);
    }
    return resource;
}

bool recognise_cxx(struct thread *thread, const struct futex_wait *futex)
{
    if (futex->value == future_has_waiter &&
        thread_has_frame(thread, WAIT_DEPTH, "std::__atomic_futex_unsigned_base::*"))
        return wait_for_unheld(thread, WAIT_FUTEX, futex->address, "std::future");
    if (futex->value != (GUARD_PENDING | GUARD_WAITING) || futex->private ||
        (thread_function(thread, 1) &&
         !thread_has_frame(thread, DEPTH_TWO_HELPERS, "__cxa_guard_acquire")))
        return false;

    struct resource *resource = wait_for_static_guard(thread, futex->address);
    if (resource) {
        resource_set_ownerless(resource, futex->address, &guard);
        resource->conclude = blame_own_constructor;
    }
    return true;
}
