/* Calls each lock what its author would. */
#include <inttypes.h>

#include "base/strings.h"
#include "inspector/explain/explain.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_view.h"
#include "unwind/variables/variables.h"

/* Searching a thread's variables is slow, and of little use for the ten thousandth idle worker. */
enum { MOST_SEARCHES = 64 };

static const char *name_by_file(const struct resource *resource)
{
    uint64_t address = resource->address;
    const struct mapping *mapping = space_mapping_at(resource->process->space, address);

    if (!mapping || !mapping->shared || !*mapping->path || string_is(mapping->path, "/dev/zero"))
        return NULL;
    return resource_printf(resource, "%s+0x%" PRIx64, mapping->path,
                           address - mapping->start + mapping->offset);
}

static void name_resource(struct resource *resource, int *searches)
{
    struct process *process = resource->process;
    struct arena *arena = &process->scene->arena;
    const char *file = name_by_file(resource);

    resource->name = file ? file : name_global_object(process->space, resource->address, arena);
    if (!resource->name && (*searches)++ < MOST_SEARCHES) {
        CLEANUP(thread_view_deinit)
        struct thread_view view = view_thread(resource->waiters.items[0]);
        resource->name = name_object_from_frames(process->space, &view.memory, &view.frames,
                                                 resource->address, arena);
    }
    if (resource->name)
        resource->description = resource_printf(resource, "%s %s", resource->noun, resource->name);
    else
        resource->description =
            resource_printf(resource, "the %s at 0x%" PRIx64, resource->noun, resource->address);
}

static uint64_t lock_key(const struct process *process, uint64_t address)
{
    return hash_word((uintptr_t)process, address);
}

const struct resource *find_named_lock(const struct process *process, uint64_t address)
{
    return map_get(&process->scene->named_locks, lock_key(process, address));
}

void name_resources(struct scene *scene)
{
    int searches = 0;

    for (int locks = 1; locks >= 0; locks--)
        list_each(item, &scene->resources)
            if (!(*item)->description && wait_kind_is_lock((*item)->kind) == locks)
                name_resource(*item, &searches);
    list_each(item, &scene->resources)
        if ((*item)->name && (*item)->address && wait_kind_is_lock((*item)->kind))
            map_put(&scene->arena, &scene->named_locks,
                    lock_key((*item)->process, (*item)->address), *item);
}
