/* Where libc runs the program's code: before main, at exit, in dlopen and in fork. */
#include "inspector/runtimes/libc/private.h"

static const char initialising[] =
    "in a static initialiser, before main (_GLOBAL__sub_I_... is the compiler's function that "
    "constructs one source file's globals)";

/* The first that fits wins. */
static const struct {
    const char *frames;
    struct situation situation;
} by_frames[] = {
    { "exit __run_exit_handlers",
      { .text = "in exit()",
        .hint = "exit handlers and destructors of globals run while other threads may still hold "
                "locks, or wait for work that will not come" } },
    { "dlopen dlmopen _dl_open", { .text = "in dlopen" } },
    { "dlclose _dl_close", { .text = "in dlclose" } },
    { "_GLOBAL__sub_I_* _GLOBAL__I_* __static_initialization_and_destruction* "
      "__cxx_global_var_init* "
      "__libc_csu_init call_init* _dl_init",
      { .text = initialising } },
    { "fork __libc_fork", { .text = "in fork" } },
};

/*
 * An initialiser that was tail-called leaves no frame with a known name. From glibc 2.34, though,
 * __libc_start_main calls the initialisers itself, and main only through another function.
 */
static bool is_called_before_main(const struct thread *thread)
{
    const struct libc_state *libc = libc_state(thread->process);
    int start = thread_find_frame(thread, SITUATION_DEPTH, "__libc_start_main");

    return start > 0 && libc->kind == LIBC_GLIBC && !libc->pthread_module &&
           !module_is_libc(thread->process, thread_module(thread, start - 1)) &&
           !thread_has_frame(thread, SITUATION_DEPTH, "main");
}

struct situation libc_situation(const struct thread *thread)
{
    for (size_t i = 0; i < COUNT_OF(by_frames); i++)
        if (thread_has_frame(thread, SITUATION_DEPTH, by_frames[i].frames))
            return by_frames[i].situation;
    return (struct situation){ .text = is_called_before_main(thread) ? initialising : NULL };
}
