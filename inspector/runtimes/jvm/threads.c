/* The VM's threads, and which of them are its own. */
#include "base/strings.h"
#include "inspector/model/thread_stack.h"
#include "inspector/runtimes/jvm/jvm.h"
#include "inspector/runtimes/jvm/vm.h"

static void add_thread(const struct vm *vm, uint64_t address)
{
    uint32_t tid = vm_read(vm, vm_word(vm, address + vm->at->thread_os) + vm->at->os_tid, 4);
    struct thread *thread = map_get(&vm->process->by_inner_tid, tid);

    if (thread)
        list_add(&vm->cache->arena, &vm->cache->threads,
                 (struct java_thread){ .address = address, .thread = thread });
}

void jvm_list_threads(const struct vm *vm)
{
    /* Room for threads that have started since the snapshot. */
    enum { NEWER_THREADS = 1024 };
    const struct jvm_layout *at = vm->at;
    struct vm_cache *cache = vm->cache;
    size_t most = vm->process->threads.count + NEWER_THREADS;
    uint64_t list = vm_word(vm, at->threads);

    if (at->thread_next) {
        for (; list && most; list = vm_word(vm, list + at->thread_next), most--)
            add_thread(vm, list);
    } else {
        uint64_t items = vm_word(vm, list + at->list_threads);
        size_t count = vm_read(vm, list + at->list_length, 4);
        for (size_t i = 0; i < count && i < most; i++)
            add_thread(vm, vm_word(vm, items + 8 * i));
    }
    list_each(thread, &cache->threads) {
        map_put(&cache->arena, &cache->by_address, thread->address, thread);
        map_put(&cache->arena, &cache->by_tid, thread->thread->tid, thread);
    }
}

struct java_thread *jvm_thread_of(const struct vm *vm, const struct thread *thread)
{
    return vm ? map_get(&vm->cache->by_tid, thread->tid) : NULL;
}

struct java_thread *jvm_thread_at(const struct vm *vm, uint64_t address)
{
    return map_get(&vm->cache->by_address, address);
}

struct java_thread *jvm_thread_running(const struct vm *vm, uint64_t object)
{
    if (jvm_is_a(vm, object, "java.lang.VirtualThread"))
        object = jvm_get(vm, object, "carrierThread");
    return jvm_thread_at(vm, jvm_get_number(vm, object, "eetop", 8));
}

uint64_t jvm_thread_object(const struct vm *vm, const struct java_thread *thread)
{
    return jvm_handle(vm, thread->address + vm->at->thread_object);
}

uint64_t jvm_mounted_object(const struct vm *vm, const struct java_thread *thread)
{
    return vm->at->thread_virtual ? jvm_handle(vm, thread->address + vm->at->thread_virtual)
                                  : jvm_thread_object(vm, thread);
}

/* With virtual threads, what only a platform thread has was moved to an object of its own. */
static bool has_field_holder(const struct vm *vm)
{
    return vm->at->thread_virtual;
}

uint32_t jvm_thread_status(const struct vm *vm, uint64_t object)
{
    return jvm_get_number(vm, has_field_holder(vm) ? jvm_get(vm, object, "holder") : object,
                          "threadStatus", 4);
}

uint64_t jvm_thread_target(const struct vm *vm, uint64_t object)
{
    return has_field_holder(vm) ? jvm_get(vm, jvm_get(vm, object, "holder"), "task")
                                : jvm_get(vm, object, "target");
}

bool jvm_has_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    for (size_t i = 0; thread->managed && i < thread->managed->frames.count && i < depth; i++)
        if (string_matches(thread->managed->frames.items[i].function, patterns))
            return true;
    return false;
}

/* Whether libjvm has its outermost frame after libc's: start_thread and clone. */
static bool is_started_by_vm(const struct thread *thread)
{
    enum { LIBC_FRAMES = 2 };
    const struct module *libjvm = process_runtime(thread->process, &jvm_runtime)->module;
    size_t count = thread->stack->count;

    for (size_t i = 1; i <= LIBC_FRAMES + 1 && i <= count; i++)
        if (thread_module(thread, count - i) == libjvm)
            return true;
    return false;
}

/* The first thread of `java` starts the one that runs main, and then only joins it. */
static bool is_launcher(const struct thread *thread)
{
    enum { JOIN_DEPTH = 8 };

    return thread->tid == thread->process->snapshot->pid && !thread->snapshot->running &&
           thread_has_frame(thread, JOIN_DEPTH, "JLI_Launch");
}

bool jvm_is_housekeeping(const struct vm *vm, const struct thread *thread)
{
    /* As the kernel has them, cut to 15 bytes, since these can be read under any collector. */
    static const char java_names[] =
        "Reference*Handl Finalizer Signal*Dispatch Service*Thread Monitor*Deflati "
        "C1*CompilerThre C2*CompilerThre JVMCI* Sweeper*thread Notification*Th Common-Cleaner "
        "Cleaner-* Attach*Listener JFR*Recorder* JFR*Periodic* StringDedupThre";
    /* A thread that is starting or ending is not in the VM's list either, so these need a name. */
    static const char native_names[] =
        "VM*Thread VM*Periodic* GC*Thread* G1* ParGC* CMS* Z* X* RuntimeWorker* Shenandoah* "
        "Safepoint* StrDedup StringDedup* JFR* AsyncLog* Native*Heap* ArchiveWorker*";

    if (!jvm_thread_of(vm, thread))
        return (string_matches(thread->snapshot->name, native_names) && is_started_by_vm(thread)) ||
               (vm && is_launcher(thread));
    if (!string_matches(thread->snapshot->name, java_names))
        return false;
    /* Finalizers and cleaners are the program's code. */
    if (thread->managed)
        list_each(frame, &thread->managed->frames)
            if (!frame->library)
                return false;
    return true;
}
