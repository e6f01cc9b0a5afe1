#include "inspector/runtimes/sanitizer/sanitizer.h"

#include "base/strings.h"
#include "inspector/runtimes/sanitizer/private.h"
#include "inspector/waits/locks/frame_code.h"
#include "unwind/dwarf/source.h"
#include "unwind/symbols/symbols.h"

/* AddressSanitizer has LeakSanitizer inside it, so the order matters. */
static const struct {
    const char *name, *function, *options;
} sanitizers[] = {
    { "ThreadSanitizer", "__tsan_init", "TSAN_OPTIONS" },
    { "AddressSanitizer", "__asan_init", "ASAN_OPTIONS" },
    { "MemorySanitizer", "__msan_init", "MSAN_OPTIONS" },
    { "LeakSanitizer", "__lsan_do_leak_check", "LSAN_OPTIONS" },
};

/*
 * The name of the sanitizer whose runtime is in the module, or null. GCC's -static-libtsan and the
 * like export only the functions of libc that they intercept. Such a runtime is known by the
 * variable that it reads its options from, since that string survives strip.
 */
static const char *sanitizer_in(struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (module_exports(module, sanitizers[i].function))
            return sanitizers[i].name;
    if (!module_exports(module, "pthread_create") || !module_exports(module, "malloc"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (module_has_string(module, sanitizers[i].options) &&
            module_has_string(module, sanitizers[i].name))
            return sanitizers[i].name;
    return NULL;
}

static bool probe(struct runtime_instance *instance, struct module *module)
{
    const char *name = sanitizer_in(module);

    if (name && !instance->module) {
        instance->module = module;
        *(struct sanitizer *)instance->state =
            (struct sanitizer){ module, name, .is_shared = module_soname(module) };
    }
    return name;
}

const struct sanitizer *process_sanitizer(const struct process *process)
{
    return process_runtime(process, &sanitizer_runtime)->state;
}

bool nameless_frame_mentions(const struct thread *thread, size_t index, const char *patterns)
{
    const struct module *module = process_sanitizer(thread->process)->module;

    return module && thread_module(thread, index) == module && !thread_function(thread, index) &&
           frame_mentions_text(thread, index, patterns);
}

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    (void)process;
    return (module && string_matches(module_soname(module), "lib*san.so* libclang_rt.*")) ||
                   (source && string_matches(source->file, "*/compiler-rt/* */libsanitizer/*"))
               ? FRAME_LIBRARY
               : FRAME_UNKNOWN;
}

/* The runtime's background thread wakes ten times a second, to flush caches and watch memory. */
static bool is_housekeeping(const struct thread *thread)
{
    /* It has a sleep, its own loop and libc's start of a thread, each of up to three frames. */
    enum { BACKGROUND_DEPTH = 8 };
    const struct sanitizer *sanitizer = process_sanitizer(thread->process);
    size_t own_frames = 0;

    if (!sanitizer->module)
        return false;
    if (thread_has_frame(thread, BACKGROUND_DEPTH, "*::BackgroundThread*"))
        return true;
    if (thread->stack->count > BACKGROUND_DEPTH)
        return false;
    /* Without names, it is known by what it would log. */
    for (size_t i = 0; i < thread->stack->count; i++)
        if (nameless_frame_mentions(thread, i, "ThreadSanitizer:*memory*flush*"))
            return true;
    /* In a shared runtime, it is also any sleeper whose few frames are the runtime's or libc's. */
    if (!sanitizer->is_shared)
        return false;
    for (size_t i = 0; i < thread->stack->count; i++) {
        struct module *module = thread_module(thread, i);
        if (module == sanitizer->module)
            own_frames++;
        else if (!module_is_libc(thread->process, module))
            return false;
    }
    enum call_kind call = thread->snapshot->call.kind;
    return own_frames && (call == CALL_SLEEP || call == CALL_CLOCK_SLEEP);
}

const struct runtime sanitizer_runtime = {
    .probe = probe,
    .state_size = sizeof(struct sanitizer),
    /* The probe passes over UBSan, whose reports are made by the same functions. */
    .always_listed = true,
    .classify_frame = classify_frame,
    .recognise_futex = recognise_sanitizer,
    .recognise_running = recognise_lost_tracer,
    .recognise_spin = recognise_sanitizer_spin,
    .is_housekeeping = is_housekeeping,
    .housekeeping_is_inert = true,
    .situation = sanitizer_situation,
};
