/* glibc's own locks, known by the exported functions that take them. Most record no owner. */
#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "inspector/runtimes/libc/private.h"

/* Bounds the search in a static program, where libc's frames cannot be told from the caller's. */
enum { LIBC_DEPTH = 12 };

static const struct known_lock known_locks[] = {
    { "malloc calloc realloc free cfree *memalign aligned_alloc malloc_* mallinfo* __libc_malloc* "
      "__libc_free _int_free* _int_malloc arena_get* __malloc_fork_lock_parent",
      "the malloc arena lock",
      "malloc is not async-signal-safe: a signal handler must not allocate, or call what does" },
    { "dl_iterate_phdr __dl_iterate_phdr", "the loader's lock on its list of libraries",
      "a dl_iterate_phdr callback runs with the loader's list locked; it must not wait for "
      "others" },
    { "dlopen dlmopen dlclose dlsym dlvsym dladdr* _dl_* __tls_get_addr __cxa_thread_atexit_impl",
      "the loader lock",
      "constructors and destructors of libraries run with the loader locked; they must not wait "
      "for a thread that may call dlopen or dlsym" },
    { "localtime* __localtime* gmtime* mktime ctime* tzset __tz_convert strftime*",
      "the time zone lock",
      "localtime and its kin are not safe in a signal handler, or in a child between fork and "
      "exec" },
    { "syslog vsyslog __*syslog* openlog closelog", "the syslog lock",
      "syslog is not safe in a signal handler, or in a child between fork and exec" },
    { "exit __run_exit_handlers __cxa_atexit atexit __cxa_finalize on_exit quick_exit",
      "the exit handlers' lock", "call _exit, not exit, in a signal handler or a forked child" },
    { "_IO_list_lock _IO_flush_all* _IO_link_in _IO_un_link fopen* fclose fflush",
      "the lock on stdio's list of streams", NULL },
    { "setenv unsetenv putenv clearenv", "the environment lock", NULL },
    { "random rand srandom srand", "the lock of random()", NULL },
    { "fork __libc_fork __register_atfork", "one of the locks that fork takes", NULL },
    { 0 },
};

/* localtime and others jump to a nameless function and leave no frame. The call to them remains. */
static const char *function_called_by(const struct thread *thread, size_t caller)
{
    struct process *process = thread->process;
    uint64_t target = 0;

    if (caller < thread->stack->count)
        process->arch->follows_call(&process->memory, thread->stack->frames[caller].pc, &target);
    return target ? find_callee(process, target)->name : NULL;
}

const struct known_lock *find_glibc_lock(const struct thread *thread)
{
    size_t depth = thread_libc_depth(thread);
    const struct known_lock *known =
        find_known_lock(thread, depth && depth < LIBC_DEPTH ? depth : LIBC_DEPTH, known_locks);
    const char *called = known || !depth ? NULL : function_called_by(thread, depth);

    for (const struct known_lock *row = known_locks; called && row->frames; row++)
        if (string_matches(called, row->frames))
            return row;
    return known;
}

bool recognise_glibc_internal(struct thread *thread, const struct futex_wait *futex)
{
    struct process *process = thread->process;

    if (futex->value != 2 || futex->command != FUTEX_WAIT || futex->timed ||
        (process_libc_kind(process) != LIBC_GLIBC &&
         !thread_has_frame(thread, DEPTH_DIRECT, "__lll_lock_wait*")))
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "libc lock");
    if (!resource)
        return true;
    struct ownerless_lock *lock = resource_set_ownerless(resource, futex->address, &zero_when_free);
    const struct known_lock *known = find_glibc_lock(thread);
    if (known) {
        resource_entitle(resource, known->title);
        resource->hint = known->hint;
        lock->subsystem = known->frames;
    }
    return true;
}
