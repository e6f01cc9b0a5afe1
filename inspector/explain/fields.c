#include "inspector/explain/fields.h"

#include "base/strings.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_view.h"
#include "unwind/variables/variables.h"

/* A lock that got its name in another way, as Python's do, is not in an object of the user's. */
static bool find_fields(const struct thread *party, const struct resource *resource,
                        struct arena *arena, struct object_fields *ret)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(party);

    *ret = read_object_fields(party->process->space, &view.memory, &view.frames, resource->address,
                              arena);
    return ret->object && string_starts_with(resource->name, ret->object);
}

void explain_fields(const struct thread *party, struct arena *arena, struct report_wait *ret)
{
    const struct resource *resource = party->wait.resource;
    const struct holder_list *holders = &resource->analysis.holders;
    const struct thread *namers[] = {
        resource->waiters.count ? resource->waiters.items[0] : party,
        holders->count ? holder_party(party->process->scene, holders->items) : NULL,
    };
    struct object_fields fields;

    if (!resource->address || !resource->name || !resource->process->space)
        return;
    for (size_t i = 0; i < COUNT_OF(namers); i++) {
        if (!namers[i] || namers[i]->process != resource->process ||
            !find_fields(namers[i], resource, arena, &fields))
            continue;
        list_each(field, &fields.shown)
            list_add(arena, &ret->fields, (struct report_field){ field->name, field->value });
        ret->fields_left_out = fields.left_out;
        return;
    }
}
