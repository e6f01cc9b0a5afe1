#include "inspector/runtimes/runtimes.h"

#include "inspector/runtimes/go/go.h"
#include "inspector/runtimes/jvm/jvm.h"
#include "inspector/runtimes/libc/libc.h"
#include "inspector/runtimes/python/python.h"
#include "inspector/runtimes/sanitizer/sanitizer.h"

/* Hooks are asked in this order. libc is last, since the others' locks are made of its own. */
static const struct runtime *const runtimes[] = {
    &python_runtime, &jvm_runtime, &go_runtime, &sanitizer_runtime, &libc_runtime,
};

enum { RUNTIME_COUNT = COUNT_OF(runtimes), LIBC = RUNTIME_COUNT - 1 };

/* False if the module has no runtime that we know. One program can have several linked in. */
static bool probe_module(struct runtime_instance *instances, struct module *module)
{
    bool found = false;

    /* libc contains no other runtime, and this spares a search of its strings for a sanitizer. */
    if (runtimes[LIBC]->probe(&instances[LIBC], module))
        return true;
    for (size_t i = 0; i < LIBC; i++)
        found |= runtimes[i]->probe(&instances[i], module);
    return found;
}

static void probe_modules(struct process *process, struct runtime_instance *instances)
{
    struct scene *scene = process->scene;

    list_each(mapping, space_mappings(process->space)) {
        if (!mapping->executable || mapping->path[0] != '/')
            continue;
        const uint64_t facts[] = { mapping->device, mapping->inode, mapping->offset,
                                   mapping->end - mapping->start };
        uint64_t key = hash_string(hash_bytes(0, facts, sizeof facts), mapping->path);
        if (map_get(&scene->ordinary_code, key))
            continue;
        struct module *module = space_module_at(process->space, mapping->start);
        if (module && !module_is_copy(module) && !probe_module(instances, module))
            map_put(&scene->processes_arena, &scene->ordinary_code, key, scene);
    }
}

void find_runtimes(struct process *process)
{
    struct runtime_set *set = &process->runtimes;
    struct runtime_instance instances[RUNTIME_COUNT];

    if (set->probed)
        return;
    set->probed = true;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        instances[i] = (struct runtime_instance){
            .runtime = runtimes[i],
            .process = process,
            .state = arena_array(&set->arena, runtimes[i]->state_size, char),
        };
    if (process->space)
        probe_modules(process, instances);
    set->libc_module = instances[LIBC].module;
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (instances[i].module || runtimes[i]->always_listed)
            list_add(&set->arena, &set->found, instances[i]);
}
