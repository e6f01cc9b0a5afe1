/* GMutex and GCond. GLib's other locks are the pthread ones. */
#include "base/strings.h"
#include "inspector/waits/locks/locks.h"

static const struct lock_protocol protocol = { .size = 4,
                                               .releases = releases_to_zero,
                                               .release_calls = "g_mutex_unlock",
                                               .acquire_calls = "g_mutex_lock g_mutex_trylock" };

bool recognise_glib(struct thread *thread, const struct futex_wait *futex)
{
    /* GCond is {unused pointer, counter}. */
    enum { COND_COUNTER = 8, CONTENDED = 2 };
    const struct module *caller = thread_module(thread, 1);

    if (thread_has_frame(thread, DEPTH_ONE_HELPER, "g_cond_wait*"))
        return wait_for_unheld(thread, WAIT_CONDVAR, futex->address - COND_COUNTER, "GCond");
    /* The slow path is a static function, so in a stripped GLib it is the caller with no name. */
    bool nameless = caller && !thread_function(thread, 1) &&
                    string_starts_with(path_base_name(module_path(caller)), "libglib-2");
    if (futex->value != CONTENDED ||
        !(nameless || thread_has_frame(thread, DEPTH_ONE_HELPER, "g_mutex_lock*")))
        return false;
    return wait_for_ownerless_mutex(thread, futex->address, "GMutex", &protocol);
}
