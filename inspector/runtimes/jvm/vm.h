/*
 * Reading a HotSpot VM. It keeps running, and its collector moves objects, so any read may give
 * rubbish. What cannot be read is 0, and so is every field of the object 0.
 */
#pragma once

#include "inspector/model/scene.h"
#include "inspector/runtimes/jvm/layout.h"

/* A JavaThread that has a kernel thread in the snapshot. */
struct java_thread {
    uint64_t address;
    struct thread *thread;
    uint64_t wait_digest; /* of the blocker that its wait was made from, or 0 */
};

/* What has been read in this look. Classes can be unloaded and code freed, so none of it lasts. */
struct vm_cache {
    struct arena arena;
    struct LIST_OF(struct java_thread) threads;
    struct map by_address, by_tid;
    struct map class_names, fields, methods, lines, compiled_places;
    struct LIST_OF(uint64_t) initialising; /* classes */
    bool initialising_known;
    struct map monitors; /* by object, for those that a thread is entering */
    bool monitors_known;
    struct map queued_tasks; /* to their pools; see futures.c */
    bool pools_known, completers_known, has_slow_completer;
};

/* A copy with another `memory` reads the same VM at another time. */
struct vm {
    const struct jvm_layout *at;
    const struct memory *memory;
    struct process *process;
    struct vm_cache *cache;
    unsigned version;
    bool heap_readable; /* ZGC leaves stale pointers, which only its barriers can follow */
    bool narrow_oops, narrow_classes, compact_headers;
    uint64_t oop_base, class_base;
    unsigned oop_shift, class_shift;
    uint64_t code_low, code_high, interpreter_start, interpreter_size, call_stub_return;
};

static inline uint64_t vm_read(const struct vm *vm, uint64_t address, size_t size)
{
    uint64_t value;

    memory_read_sized(vm->memory, address, size, &value);
    return value;
}

static inline uint64_t vm_word(const struct vm *vm, uint64_t address)
{
    return vm_read(vm, address, 8);
}

static inline int32_t vm_int(const struct vm *vm, uint64_t address)
{
    return (int32_t)vm_read(vm, address, 4);
}

/* The VM of a process, as of this look; or null if it has none whose layout we know. */
const struct vm *process_vm(const struct process *process);

/* classes.c. Strings last for the look, and are null if they cannot be read. */

/* Reads a number in HotSpot's UNSIGNED5 encoding, and moves `*position` past it. */
uint32_t vm_next_number(const struct vm *vm, uint64_t *position);
const char *jvm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index);
/* With dots: "java.util.Map$Entry". */
const char *jvm_class_name(const struct vm *vm, uint64_t class);

struct java_field {
    const char *name;
    uint32_t offset; /* in an instance, or for a static one in the class's mirror */
    bool is_static, is_reference;
};

struct java_fields LIST_OF(struct java_field);

/* Those that the class itself declares. */
const struct java_fields *jvm_class_fields(const struct vm *vm, uint64_t class);

/* objects.c */

/* The object in a full-width slot outside the heap; 0 unless the heap is readable. */
uint64_t jvm_root(const struct vm *vm, uint64_t slot);
/* The same for a member that is an object in version 11, and a handle to one in later ones. */
uint64_t jvm_handle(const struct vm *vm, uint64_t member);
uint64_t jvm_widen(const struct vm *vm, uint32_t narrow);
/* The object that a slot in the heap refers to. */
uint64_t jvm_reference(const struct vm *vm, uint64_t slot);
uint64_t jvm_class_of(const struct vm *vm, uint64_t object);
uint64_t jvm_mirror(const struct vm *vm, uint64_t class);
/* Whether the name of its class, or of a superclass, fits `patterns`. */
bool jvm_is_a(const struct vm *vm, uint64_t object, const char *patterns);
/* A field of the object, by its name. Each gives 0 if there is none. */
uint64_t jvm_get(const struct vm *vm, uint64_t object, const char *field);
uint64_t jvm_get_number(const struct vm *vm, uint64_t object, const char *field, size_t size);
uint32_t jvm_array_length(const struct vm *vm, uint64_t array);
uint64_t jvm_array_item(const struct vm *vm, uint64_t array, uint32_t index);
/* As UTF-8, cut to a length that suits a name; or null. */
const char *jvm_string(const struct vm *vm, uint64_t string, struct arena *arena);

/* threads.c */

void jvm_list_threads(const struct vm *vm);
/* Each gives null if there is none. */
struct java_thread *jvm_thread_of(const struct vm *vm, const struct thread *thread);
struct java_thread *jvm_thread_at(const struct vm *vm, uint64_t address);
/* The thread that runs a java.lang.Thread. For a virtual one, that is its carrier. */
struct java_thread *jvm_thread_running(const struct vm *vm, uint64_t object);
/* Its java.lang.Thread. */
uint64_t jvm_thread_object(const struct vm *vm, const struct java_thread *thread);
/* The same, or the virtual thread that it carries. */
uint64_t jvm_mounted_object(const struct vm *vm, const struct java_thread *thread);
/* Of a java.lang.Thread. */
uint32_t jvm_thread_status(const struct vm *vm, uint64_t object);
uint64_t jvm_thread_target(const struct vm *vm, uint64_t object);
bool jvm_is_housekeeping(const struct vm *vm, const struct thread *thread);
/* Whether one of the thread's first `depth` Java frames fits `patterns`. */
bool jvm_has_frame(const struct thread *thread, size_t depth, const char *patterns);

enum { STATUS_TERMINATED = 2, STATUS_BLOCKED = 0x401 };
