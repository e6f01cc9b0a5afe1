#include "unwind/go/go_code.h"

#include "unwind/go/go_image.h"

struct call_list {
    size_t count;
    const struct go_call *calls;
};

/* An instance of a generic function is named after the shapes of its types, at great length. */
static const char *shorten(struct image *image, const char *name)
{
    const char *open = strchr(name, '['), *close = open ? strrchr(open, ']') : NULL;

    if (!close)
        return name;

    const char *known = map_get(&image->go->names, (uintptr_t)name);
    if (!known) {
        known = arena_printf(&image->arena, "%.*s[...%s", (int)(open - name), name, close);
        map_put(&image->arena, &image->go->names, (uintptr_t)name, known);
    }
    return known;
}

static uint64_t text_start(const struct module *module)
{
    return module->image->go->text + module->bias;
}

bool go_function_at(struct space *space, uint64_t pc, struct go_function *ret)
{
    struct module *module = space_module_at(space, pc);
    const struct go_image *go = module_go_image(module);

    if (!go || !go_record_at(&go->table, pc - text_start(module), &ret->record))
        return false;
    ret->module = module;
    ret->name = shorten(module->image, ret->record.name);
    ret->entry = text_start(module) + ret->record.entry;
    ret->end = text_start(module) + ret->record.end;
    ret->defer_return = ret->record.defer_return;
    return true;
}

uint64_t go_function_data(const struct go_function *function, unsigned index)
{
    const struct module *module = function->module;
    uint32_t offset;

    if (!go_record_data(&function->record, index, &offset))
        return 0;
    return module->image->go->function_data + module->bias + offset;
}

static struct go_bytes data_bytes(const struct go_function *function, unsigned index)
{
    uint64_t address = go_function_data(function, index);

    return address ? go_file_bytes(function->module, address - function->module->bias)
                   : (struct go_bytes){ 0 };
}

int32_t go_frame_size(const struct go_function *function, uint64_t pc)
{
    return go_record_frame_size(&function->record, pc - text_start(function->module));
}

bool go_wrapped_function(const struct go_function *wrapper, struct go_function *ret)
{
    struct go_bytes data = data_bytes(wrapper, GO_DATA_WRAPPED);
    const struct module *module = wrapper->module;

    return data.size &&
           go_function_at(module->space, text_start(module) + go_number(data, 0, 4), ret);
}

size_t go_calls_at(struct space *space, uint64_t code, const struct go_call **ret)
{
    enum { MOST_CALLS = 64 };
    struct module *module = space_module_at(space, code);
    struct go_image *go = module_go_image(module);
    struct go_function function;

    if (!go)
        return 0;

    struct image *image = module->image;
    struct call_list *list = map_get(&go->calls, code - module->bias);
    if (!list) {
        struct go_call calls[MOST_CALLS];
        if (!go_function_at(space, code, &function))
            return 0;
        list = arena_new(&image->arena, struct call_list);
        list->count =
            go_record_calls(&function.record, code - text_start(module),
                            data_bytes(&function, GO_DATA_INLINED_CALLS), calls, MOST_CALLS);
        for (size_t i = 0; i < list->count; i++)
            calls[i].function = shorten(image, calls[i].function);
        list->calls = arena_copy(&image->arena, calls, list->count * sizeof *calls);
        map_put(&image->arena, &go->calls, code - module->bias, list);
    }
    *ret = list->calls;
    return list->count;
}
