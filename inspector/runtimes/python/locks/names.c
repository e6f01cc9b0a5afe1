/*
 * Calls an object what its author would, by a breadth-first search from a party's variables. A
 * global or `Class.attribute` is preferred to a local, which is another object in each thread.
 */
#include <inttypes.h>

#include "inspector/runtimes/python/locks/private.h"

/* These keep one search to a few milliseconds. A larger container is data, and no set of locks. */
enum { DEEPEST = 4, MOST_OBJECTS = 4000, MOST_ELEMENTS = 64, MOST_FRAMES = 24 };

/* The lock or the dict inside one of these goes by the name of the whole. */
static const char wrappers[] = "Condition SemLock Event Semaphore Barrier WeakKeyDictionary";
/* Their attributes lead to everything, or to nothing. */
static const char opaque[] =
    "str bytes int float NoneType function builtin_function_or_method code "
    "*_descriptor ModuleSpec *Loader";

struct named {
    uint64_t object;
    const char *name;
    unsigned depth;
    bool is_local; /* its name starts with a local variable */
};

struct name_search {
    struct python *python;
    struct arena *arena;
    uint64_t wanted;
    struct LIST_OF(struct named) queue;
    size_t next;
    struct map seen;
    const char *found, *local;
};

static bool is_worth_naming(const struct name_search *search, uint64_t object)
{
    return object == search->wanted ||
           (object && search->queue.count < MOST_OBJECTS &&
            !string_matches(python_type_name(search->python, object), opaque));
}

static void offer(struct name_search *search, struct named named)
{
    uint64_t key = hash_word(named.is_local, named.object);

    if (named.object == search->wanted) {
        const char **best = named.is_local ? &search->local : &search->found;
        *best = *best ?: named.name;
    } else if (named.depth < DEEPEST && !map_get(&search->seen, key)) {
        map_put(search->arena, &search->seen, key, search);
        list_add(search->arena, &search->queue, named);
    }
}

static void offer_variables(struct name_search *search, struct python_items variables,
                            bool is_local)
{
    list_each(item, &variables)
        if (item->name && !string_starts_with(item->name, "__") &&
            is_worth_naming(search, item->value))
            offer(search, (struct named){ item->value, item->name, 0, is_local });
}

static void offer_attributes(struct name_search *search, struct named owner)
{
    struct python *python = search->python;
    struct python_items attributes = python_attributes(python, owner.object);
    const char *class = python_class_name(python, owner.object);
    bool is_wrapper = python_is(python, owner.object, wrappers);
    /* Every program has many of these, so their class says little. */
    bool by_path = is_wrapper || python_is(python, owner.object, "module Queue SimpleQueue Future");
    const char *prefix = by_path ? owner.name : class ?: python_type_name(python, owner.object);

    if (class)
        attributes = python_dict_items(
            python, python_word(python, owner.object + python->layout->type_dict));
    else if (!by_path && is_worth_naming(search, python_type(python, owner.object)))
        offer(search,
              (struct named){ python_type(python, owner.object), prefix, owner.depth, false });
    list_each(item, &attributes) {
        if (!item->name || string_matches(item->name, "__* _args _kwargs") ||
            !is_worth_naming(search, item->value))
            continue;
        bool is_part = is_wrapper && string_matches(item->name, "_lock _semlock _cond data");
        offer(search,
              (struct named){ item->value,
                              is_part ? prefix
                                      : arena_printf(search->arena, "%s.%s", prefix, item->name),
                              owner.depth + !is_part, by_path && owner.is_local });
    }
}

static void offer_elements(struct name_search *search, struct named owner)
{
    struct python_objects elements = python_elements(search->python, owner.object);
    struct python_items items = python_dict_items(search->python, owner.object);
    struct named element = { .depth = owner.depth + 1, .is_local = owner.is_local };
    uint64_t number;

    for (size_t i = 0; i < elements.count && i < MOST_ELEMENTS; i++) {
        element.object = elements.items[i];
        element.name = arena_printf(search->arena, "%s[%zu]", owner.name, i);
        if (is_worth_naming(search, element.object))
            offer(search, element);
    }
    for (size_t i = 0; i < items.count && i < MOST_ELEMENTS; i++) {
        element.object = items.items[i].value;
        if (!is_worth_naming(search, element.object))
            continue;
        if (items.items[i].name)
            element.name =
                arena_printf(search->arena, "%s['%.40s']", owner.name, items.items[i].name);
        else if (python_int(search->python, items.items[i].key, &number))
            element.name =
                arena_printf(search->arena, "%s[%" PRId64 "]", owner.name, (int64_t)number);
        else
            element.name = arena_printf(search->arena, "%s[...]", owner.name);
        offer(search, element);
    }
}

static bool is_large(struct python *python, uint64_t container)
{
    /* A list, a tuple and a dict all keep their length in the same place. */
    enum { LONGEST_READ = 1024 };

    return python_word(python, container + python->layout->object_length) > LONGEST_READ;
}

static void search_queue(struct name_search *search)
{
    for (; search->next < search->queue.count && !search->found; search->next++) {
        struct named owner = search->queue.items[search->next];
        /* A pool's worker knows its pool only by a weak reference. */
        owner.object = python_referent(search->python, owner.object) ?: owner.object;
        if (python_is(search->python, owner.object, "list tuple dict")) {
            if (!is_large(search->python, owner.object))
                offer_elements(search, owner);
        } else if (!owner.depth || !python_is(search->python, owner.object, "module")) {
            offer_attributes(search, owner);
        }
    }
}

static void search_frames(struct name_search *search, const struct python_frames *frames,
                          bool library)
{
    size_t searched = 0;

    list_each(frame, frames) {
        if (frame->code->library != library || searched++ >= MOST_FRAMES)
            continue;
        /* A library's `self` or `lock` would say nothing, so only what is reached through it
         * counts. */
        const char *local = search->local;
        offer_variables(search, python_frame_locals(search->python, frame), true);
        search->local = library ? local : search->local;
        if (!map_get(&search->seen, frame->globals))
            offer_variables(search, python_dict_items(search->python, frame->globals), false);
        map_put(search->arena, &search->seen, frame->globals, search);
    }
    search_queue(search);
}

bool python_name_object(const struct thread *party, uint64_t object, const char **ret)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python *python = process_python(party->process);
    struct name_search search = { .python = python, .arena = &scratch, .wanted = object };
    struct python_frames frames = party_python_frames(party);

    if (!python || !*python_type_name(python, object))
        return false;
    search_frames(&search, &frames, false);
    if (!search.found) {
        const char *local = search.local;
        search = (struct name_search){ .python = python, .arena = &scratch, .wanted = object };
        search_frames(&search, &frames, true);
        search.local = local;
    }
    *ret = arena_strdup(&party->process->scene->arena, search.found ?: search.local);
    return true;
}
