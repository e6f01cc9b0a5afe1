#include <dwarf.h>

#include "unwind/dwarf/die.h"
#include "unwind/variables/frame_scope.h"
#include "unwind/variables/value.h"
#include "unwind/variables/variables.h"

enum { MAX_ARGUMENTS = 64 };

struct parameters {
    Dwarf_Die items[MAX_ARGUMENTS];
    size_t count;
};

static enum die_visit collect(Dwarf_Die *die, void *context)
{
    struct parameters *parameters = context;
    int tag = dwarf_tag(die);

    if (tag == DW_TAG_formal_parameter)
        parameters->items[parameters->count++] = *die;
    if (parameters->count == MAX_ARGUMENTS)
        return DIE_STOP;
    return tag == DW_TAG_GNU_formal_parameter_pack ? DIE_ENTER : DIE_SKIP;
}

/* An inlined or specialised copy lists its parameters in any order, and not always all of them. */
static void list_parameters(Dwarf_Die *function, struct parameters *ret)
{
    struct parameters own = { .count = 0 };
    Dwarf_Attribute room;
    Dwarf_Die origin;

    ret->count = 0;
    if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &room), &origin))
        die_walk(&origin, collect, ret);
    die_walk(function, collect, &own);
    for (size_t i = 0, declared = ret->count; i < own.count; i++) {
        size_t place = 0;
        if (!dwarf_formref_die(dwarf_attr(&own.items[i], DW_AT_abstract_origin, &room), &origin))
            origin.addr = NULL;
        while (place < declared && ret->items[place].addr != origin.addr)
            place++;
        if (place < declared)
            ret->items[place] = own.items[i];
        else if (ret->count < MAX_ARGUMENTS)
            ret->items[ret->count++] = own.items[i];
    }
}

static void add_arguments(const struct frame_scope *scope, Dwarf_Die *function, size_t depth,
                          struct arena *arena, struct argument_list *ret)
{
    uint32_t callee_saved = scope->space->source.arch->callee_saved;
    struct parameters parameters;
    Dwarf_Die type;

    list_parameters(function, &parameters);
    for (size_t i = 0; i < parameters.count; i++) {
        Dwarf_Die *parameter = &parameters.items[i];
        const char *name = dwarf_diename(parameter);
        if (!name || !die_bare_type(parameter, &type))
            continue;
        struct place place = frame_scope_locate(scope, parameter);
        /* What a call does not preserve is gone, and not merely unknown to us. */
        if (place.kind == PLACE_UNKNOWN_REGISTER && !scope->frames->items[scope->index].exact_pc &&
            (place.number >= REGISTER_COUNT || !(callee_saved >> place.number & 1)))
            place.kind = PLACE_NONE;
        list_add(arena, ret,
                 (struct argument){
                     depth, arena_strdup(arena, name),
                     format_value(scope->space, scope->context.memory, &type, place, arena) });
    }
}

void frame_arguments(struct space *space, const struct memory *memory, const struct frames *frames,
                     size_t index, struct arena *arena, struct argument_list *ret)
{
    struct frame_scope scope;
    size_t depth = 0;

    if (!frame_scope_init(&scope, space, memory, frames, index))
        return;
    for (size_t i = scope.scopes.count; i-- > 0;)
        if (dwarf_tag(&scope.scopes.items[i]) != DW_TAG_lexical_block)
            add_arguments(&scope, &scope.scopes.items[i], depth++, arena, ret);
}
