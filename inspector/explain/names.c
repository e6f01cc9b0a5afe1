/* Calls each lock what its author would. */
#include <inttypes.h>
#include <string.h>

#include "base/strings.h"
#include "inspector/explain/explain.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_view.h"
#include "unwind/variables/variables.h"

/* Searching a thread's variables is slow, and of little use for the ten thousandth idle worker. */
enum { MOST_SEARCHES = 64 };

static const char *name_by_file(const struct process *process, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(process->space, address);

    if (!mapping || !mapping->shared || !*mapping->path || string_is(mapping->path, "/dev/zero"))
        return NULL;
    return arena_printf(&process->scene->arena, "%s+0x%" PRIx64, mapping->path,
                        address - mapping->start + mapping->offset);
}

/* The name of the object at `address`, which the party's variables may lead to; or null. */
static const char *find_name(const struct thread *party, uint64_t address, int *searches)
{
    struct process *process = party->process;
    struct arena *arena = &process->scene->arena;

    if (!process->space)
        return NULL;

    const char *name = name_by_file(process, address);
    if (!name)
        name = name_global_object(process->space, address, arena);
    if (name || (*searches)++ >= MOST_SEARCHES)
        return name;
    each_runtime_with(name_object, runtime, process)
        if (runtime->name_object(party, address, &name))
            return name;

    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(party);
    return name_object_from_frames(process->space, &view.memory, &view.frames, address, arena);
}

static uint64_t lock_key(const struct process *process, uint64_t address)
{
    return hash_word((uintptr_t)process, address);
}

const struct resource *find_named_lock(const struct process *process, uint64_t address)
{
    return map_get(&process->scene->named_locks, lock_key(process, address));
}

static void name_resource(struct resource *resource, int *searches)
{
    const struct resource *twin = find_named_lock(resource->process, resource->address);
    const struct holder_list *holders = &resource->analysis.holders;
    const struct thread *holder =
        holders->count ? holder_party(resource->process->scene, holders->items) : NULL;

    resource->name =
        twin ? twin->name : find_name(resource->waiters.items[0], resource->address, searches);
    if (!resource->name && holder && holder->process == resource->process)
        resource->name = find_name(holder, resource->address, searches);
    if (resource->name)
        resource->description = resource_printf(resource, "%s %s", resource->noun, resource->name);
    else
        resource->description =
            resource_printf(resource, "the %s at 0x%" PRIx64, resource->noun, resource->address);
}

static bool is_named_lock(const struct resource *resource)
{
    return resource->name && resource->address && wait_kind_is_lock(resource->kind);
}

static void name_awaited_locks(struct scene *scene, int *searches)
{
    list_each(item, &scene->resources) {
        struct resource *resource = *item;
        if (!resource->description && wait_kind_is_lock(resource->kind))
            name_resource(resource, searches);
        if (is_named_lock(resource))
            map_put(&scene->arena, &scene->named_locks,
                    lock_key(resource->process, resource->address), resource);
    }
}

/* The name that a lock's waiters know comes first, and then that of its first holder. */
static void name_holds(struct scene *scene, int *searches)
{
    struct map names = { 0 };

    list_each(item, &scene->resources)
        if (wait_kind_is_lock((*item)->kind) && (*item)->address)
            map_put(&scene->arena, &names, lock_key((*item)->process, (*item)->address),
                    &(*item)->name);
    each_party(party, scene)
        list_each(hold, &party->holds) {
            uint64_t key = lock_key(party->process, hold->address);
            const char *const *known = hold->address ? map_get(&names, key) : NULL;
            if (known && (*known || !hold->name))
                hold->name = *known;
            else if (!hold->name)
                hold->name = find_name(party, hold->address, searches);
            map_put(&scene->arena, &names, key, &hold->name);
        }
}

/* One place where a lock's name is shown. */
struct name_use {
    const struct process *process;
    uint64_t address;
    const char **name, **description; /* the second is optional */
};

static uint64_t name_key(const struct name_use *use)
{
    return hash_string((uintptr_t)use->process, *use->name);
}

static void add_address(struct arena *arena, const struct name_use *use)
{
    const char *name = *use->name, *description = use->description ? *use->description : NULL;

    *use->name = arena_printf(arena, "%s@0x%" PRIx64, name, use->address);
    if (!description)
        return;

    /* The last match, since a noun such as "mutex" may contain the name. */
    const char *end = description + strlen(description);
    for (const char *at = description; *at && (at = strstr(at, name)); at++)
        end = at + strlen(name);
    *use->description = arena_printf(arena, "%.*s@0x%" PRIx64 "%s", (int)(end - description),
                                     description, use->address, end);
}

/* Locks of one process that have come out with one name each get their address too. */
static void separate_namesakes(struct scene *scene)
{
    struct LIST_OF(struct name_use) uses = { 0 };
    struct map first = { 0 }, shared = { 0 };
    struct arena *arena = &scene->arena;

    list_each(item, &scene->resources)
        if (is_named_lock(*item))
            list_add(arena, &uses,
                     (struct name_use){ (*item)->process, (*item)->address, &(*item)->name,
                                        &(*item)->description });
    each_party(party, scene)
        list_each(hold, &party->holds)
            if (hold->name && hold->address)
                list_add(arena, &uses,
                         (struct name_use){ party->process, hold->address, &hold->name, NULL });
    list_each(use, &uses) {
        const struct name_use *other = map_get(&first, name_key(use));
        if (!other || other->address != use->address)
            map_put(arena, other ? &shared : &first, name_key(use), use);
    }
    list_each(use, &uses)
        if (map_get(&shared, name_key(use)))
            add_address(arena, use);
}

void name_resources(struct scene *scene)
{
    int searches = 0;

    name_awaited_locks(scene, &searches);
    name_holds(scene, &searches);
    separate_namesakes(scene);
    list_each(item, &scene->resources)
        if (!(*item)->description)
            name_resource(*item, &searches);
}
