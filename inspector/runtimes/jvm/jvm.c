#include "inspector/runtimes/jvm/jvm.h"

#include "base/strings.h"
#include "inspector/runtimes/jvm/frames.h"
#include "inspector/runtimes/jvm/waits.h"
#include "unwind/symbols/symbols.h"

struct jvm_state {
    bool layout_sought, layout_known;
    struct jvm_layout layout;
    struct vm vm; /* its `at` is null if the VM cannot be read */
    struct vm_cache cache;
};

static bool probe(struct runtime_instance *instance, struct module *module)
{
    if (!module_exports(module, "gHotSpotVMStructs"))
        return false;
    instance->module = module;
    return true;
}

const struct vm *process_vm(const struct process *process)
{
    const struct jvm_state *state = process_runtime(process, &jvm_runtime)->state;

    return state->vm.at ? &state->vm : NULL;
}

static void forget_look(void *cache)
{
    arena_deinit(&((struct vm_cache *)cache)->arena);
    *(struct vm_cache *)cache = (struct vm_cache){ 0 };
}

/* These are set as the VM starts, which may be after our first look. */
static void read_settings(struct vm *vm)
{
    const struct jvm_layout *at = vm->at;
    uint64_t interpreter = vm_word(vm, at->interpreter);

    vm->version = vm_int(vm, at->version);
    vm->heap_readable = !vm_read(vm, at->uses_zgc, 1);
    vm->narrow_oops = vm_read(vm, at->narrow_oops, 1);
    vm->narrow_classes = vm_read(vm, at->narrow_classes, 1);
    vm->compact_headers = vm_read(vm, at->compact_headers, 1);
    vm->oop_base = vm_word(vm, at->oop_base);
    vm->oop_shift = vm_read(vm, at->oop_shift, 4) % 64;
    vm->class_base = vm_word(vm, at->class_base);
    vm->class_shift = vm_read(vm, at->class_shift, 4) % 64;
    vm->code_low = vm_word(vm, at->code_low);
    vm->code_high = vm_word(vm, at->code_high);
    vm->interpreter_start = vm_word(vm, interpreter + at->stubs_start);
    vm->interpreter_size = vm_read(vm, interpreter + at->stubs_size, 4);
    vm->call_stub_return = vm_word(vm, at->call_stub_return);
}

/* 12 to 16, and 23 and 24, are halfway between two layouts in ways that the tables do not show. */
static bool is_known_version(const struct vm *vm)
{
    return (vm->version == 11 || vm->version >= 17) &&
           !vm->at->blob_fixed_data == !vm->at->blob_changing_data;
}

/* Java threads are kernel threads, so it lists no task. */
static void begin_look(struct process *process)
{
    const struct runtime_instance *instance = process_runtime(process, &jvm_runtime);
    struct jvm_state *state = instance->state;

    if (!state->layout_sought) {
        state->layout_sought = true;
        state->layout_known = jvm_read_layout(instance->module, &process->memory, &state->layout);
        arena_defer(&process->runtimes.arena, forget_look, &state->cache);
    }
    forget_look(&state->cache);
    if (!state->layout_known)
        return;
    state->vm = (struct vm){
        .at = &state->layout, .memory = &process->memory, .process = process, .cache = &state->cache
    };
    read_settings(&state->vm);
    if (is_known_version(&state->vm))
        jvm_list_threads(&state->vm);
    else
        state->vm.at = NULL;
}

static enum frame_kind classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source)
{
    (void)source;
    if (!module)
        return FRAME_UNKNOWN;
    if (module == process_runtime(process, &jvm_runtime)->module)
        return FRAME_INTERPRETER;
    return string_matches(module_soname(module), "libjli.so libjava.so libnio.so libnet.so")
               ? FRAME_LIBRARY
               : FRAME_UNKNOWN;
}

static void managed_frames(const struct thread *party, struct arena *scratch,
                           struct managed_frames *ret)
{
    const struct vm *vm = process_vm(party->process);
    const struct java_thread *thread = jvm_thread_of(vm, party);

    if (thread)
        jvm_managed_frames(vm, thread, scratch, ret);
}

static const char *thread_name(const struct thread *thread, struct arena *arena)
{
    const struct vm *vm = process_vm(thread->process);
    const struct java_thread *java = jvm_thread_of(vm, thread);

    return java ? jvm_string(vm, jvm_get(vm, jvm_thread_object(vm, java), "name"), arena) : NULL;
}

static bool is_housekeeping(const struct thread *thread)
{
    return jvm_is_housekeeping(process_vm(thread->process), thread);
}

static const char *note(const struct process *process)
{
    const struct vm *vm = process_vm(process);
    bool runs_java = false;

    if (!vm)
        return "this Java VM's layout is unknown, so its own locks and frames are not seen; "
               "jcmd PID Thread.print shows them";
    if (!vm->heap_readable)
        return "ZGC's heap is not read, so Java's concurrent locks, joins, class initialisation "
               "and some monitors show no holder; jcmd PID Thread.print shows the locks";
    list_each(java, &vm->cache->threads) {
        const struct thread *thread = java->thread;
        if (jvm_is_a(vm, jvm_thread_object(vm, java), "jdk.internal.misc.CarrierThread"))
            return "virtual threads are seen only while on a carrier; jcmd PID "
                   "Thread.dump_to_file FILE lists the others";
        runs_java |= thread->snapshot->running && !thread->managed && !is_housekeeping(thread);
    }
    return runs_java ? "a thread that is running Java code shows no Java frames" : NULL;
}

const struct runtime jvm_runtime = {
    .probe = probe,
    .state_size = sizeof(struct jvm_state),
    .classify_frame = classify_frame,
    .recognise_futex = jvm_recognise_futex,
    .list_tasks = begin_look,
    .managed_frames = managed_frames,
    .thread_name = thread_name,
    .is_unchanged = jvm_is_unchanged,
    .is_housekeeping = is_housekeeping,
    .note = note,
    .ticks_while_hung = true,
    .folds_housekeeping = true,
};
