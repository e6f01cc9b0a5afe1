/* A Java VM whose layout and memory are both the input. Every address is readable, and wraps. */
#include <stdlib.h>

#include "inspector/capture/cpus.h"
#include "inspector/runtimes/jvm/frames.h"
#include "inspector/runtimes/jvm/waits.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_FRAMES_EXAMINED = 8, LONGEST_NAME = 1024 };

struct input {
    const uint8_t *data;
    size_t size;
};

static bool read_input(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct input *input = context;

    for (size_t i = 0; i < size; i++)
        ((uint8_t *)buffer)[i] = input->data[(address + i) % input->size];
    return true;
}

static void examine_thread(const struct vm *vm, const struct java_thread *thread)
{
    struct arena *arena = &vm->cache->arena;
    struct java_frames frames = jvm_walk(vm, thread, arena);
    struct blocker blocker = jvm_read_blocker(vm, thread);
    const char *name = jvm_string(vm, jvm_thread_object(vm, thread), arena);

    if (!jvm_blocker_digest(vm, thread, &blocker) || (name && strlen(name) > LONGEST_NAME))
        abort();
    for (size_t i = 0; i < frames.count && i < MOST_FRAMES_EXAMINED; i++) {
        const struct java_scope *scope = &frames.items[i].scope;
        if (jvm_frame_monitors(vm, &frames.items[i]).count > MOST_FRAME_MONITORS ||
            jvm_line(vm, scope->method, scope->index) < 0 ||
            jvm_monitor_line(vm, scope->method, scope->index, 0) < 0)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    struct input input = { data, size };
    struct memory memory = { read_input, &input };
    struct jvm_layout layout;
    size_t next = 0;
#define FILL(member, names) layout.member = data[++next % size];
    REQUIRED_LAYOUT(FILL)
    OPTIONAL_LAYOUT(FILL)

    struct vm_cache cache = { 0 };
    struct process process = { .arch = arch_of_host() };
    struct thread thread = { .process = &process };
    struct vm vm = { .at = &layout,
                     .memory = &memory,
                     .process = &process,
                     .cache = &cache,
                     .version = data[0] & 1   ? 11
                                : data[0] & 2 ? 17
                                              : 25,
                     .heap_readable = true,
                     .narrow_oops = data[0] & 4,
                     .narrow_classes = data[0] & 8,
                     .compact_headers = data[0] & 16,
                     .interpreter_size = data[0] & 32 ? UINT64_MAX : 0 };
    examine_thread(&vm, list_add(&cache.arena, &cache.threads,
                                 (struct java_thread){ .address = data[1], .thread = &thread }));
    arena_deinit(&cache.arena);
    return 0;
}
