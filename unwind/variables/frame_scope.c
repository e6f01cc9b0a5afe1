#include "unwind/variables/frame_scope.h"

#include <dwarf.h>

#include "base/strings.h"
#include "unwind/dwarf/die.h"
#include "unwind/symbols/symbols.h"

enum { MAX_CALLERS_ASKED = 4 };

static const struct place nowhere = { PLACE_NONE, 0 };

static struct place evaluate_attribute(const struct frame_scope *scope, Dwarf_Attribute *attribute)
{
    struct expression_context context = scope->context;
    Dwarf_Op *operations;
    size_t count;

    if (!attribute ||
        dwarf_getlocation_addr(attribute, scope->address, &operations, &count, 1) != 1)
        return nowhere;
    context.attribute = attribute;
    return expression_evaluate((struct expression){ operations, count }, &context);
}

/* The entry of a call site; DWARF 4 has the same under GNU names. */
static Dwarf_Attribute *either(Dwarf_Die *die, unsigned standard, unsigned older,
                               Dwarf_Attribute *room)
{
    return dwarf_attr(die, standard, room) ?: dwarf_attr(die, older, room);
}

struct call_site_search {
    uint64_t return_address;
    Dwarf_Die call;
};

static enum die_visit find_call(Dwarf_Die *die, void *context)
{
    struct call_site_search *search = context;
    int tag = dwarf_tag(die);
    Dwarf_Attribute room;
    Dwarf_Addr address;

    if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site)
        return tag == DW_TAG_subprogram ? DIE_SKIP : DIE_ENTER;
    if (dwarf_formaddr(either(die, DW_AT_call_return_pc, DW_AT_low_pc, &room), &address) != 0 ||
        address != search->return_address)
        return DIE_SKIP;
    search->call = *die;
    return DIE_STOP;
}

/* If it called something else, a tail call came between, with arguments of its own. */
static bool calls_function_of(Dwarf_Die *call, const struct frame_scope *callee)
{
    Dwarf_Attribute room;
    Dwarf_Die origin, function = callee->scopes.items[0];
    struct symbol symbol;

    if (!dwarf_formref_die(either(call, DW_AT_call_origin, DW_AT_abstract_origin, &room), &origin))
        return false;

    const char *name = dwarf_diename(&origin);
    const char *mangled = die_string(&origin, DW_AT_linkage_name);
    if (string_starts_with(mangled, "_Z"))
        return string_is(die_string(&function, DW_AT_linkage_name), mangled);
    return name &&
           (string_is(dwarf_diename(&function), name) ||
            (space_symbol_at(callee->space, callee->address + callee->module->bias, &symbol) &&
             string_is(symbol.name, name)));
}

static bool passed_value(const struct frame_scope *caller, Dwarf_Die *call, unsigned number,
                         uint64_t *ret)
{
    Dwarf_Attribute room;
    Dwarf_Die parameter;
    Dwarf_Op *operations;
    size_t count;

    die_each_child(&parameter, call) {
        if (dwarf_getlocation(dwarf_attr(&parameter, DW_AT_location, &room), &operations, &count) ||
            expression_register((struct expression){ operations, count }) != number)
            continue;
        struct place value = evaluate_attribute(
            caller, either(&parameter, DW_AT_call_value, DW_AT_GNU_call_site_value, &room));
        *ret = value.number;
        return value.kind == PLACE_MEMORY || value.kind == PLACE_VALUE;
    }
    return false;
}

/* Optimized code soon loses its arguments, but the caller may record what it passed. */
static bool entry_value(const void *owner, unsigned number, uint64_t *ret)
{
    const struct frame_scope *scope = owner;
    struct frame_scope caller;

    if (number == REGISTER_NONE || scope->callers_asked == MAX_CALLERS_ASKED ||
        !frame_scope_init(&caller, scope->space, scope->context.memory, scope->frames,
                          scope->index + 1))
        return false;
    caller.callers_asked = scope->callers_asked + 1;

    struct call_site_search search = { .return_address = caller.address + 1 };
    return die_walk(&caller.scopes.items[0], find_call, &search) &&
           calls_function_of(&search.call, scope) &&
           passed_value(&caller, &search.call, number, ret);
}

bool frame_scope_init(struct frame_scope *scope, struct space *space, const struct memory *memory,
                      const struct frames *frames, size_t index)
{
    if (index >= frames->count)
        return false;

    const struct frame *frame = &frames->items[index];
    struct module *module = space_module_at(space, frame_code_address(frame));
    if (!module)
        return false;
    scope->space = space;
    scope->frames = frames;
    scope->index = index;
    scope->module = module;
    scope->address = frame_code_address(frame) - module->bias;
    scope->callers_asked = 0;
    scope->context = (struct expression_context){ .memory = memory,
                                                  .registers = &frame->registers,
                                                  .cfa = frame->cfa,
                                                  .bias = module->bias,
                                                  .entry_value = entry_value,
                                                  .owner = scope };
    if (!module_scopes_at(module, scope->address, &scope->scopes) || !scope->scopes.count)
        return false;
    debug_info_need_locations(module_debug_info(module));

    /* A frame base has no need of the caller, and a corrupt one must not send us up the stack. */
    Dwarf_Attribute room;
    scope->context.entry_value = NULL;
    struct place base =
        evaluate_attribute(scope, dwarf_attr(&scope->scopes.items[0], DW_AT_frame_base, &room));
    scope->context.entry_value = entry_value;
    if (base.kind == PLACE_MEMORY || base.kind == PLACE_VALUE)
        scope->context.frame_base = base.number;
    return true;
}

struct place frame_scope_locate(const struct frame_scope *scope, Dwarf_Die *variable)
{
    Dwarf_Attribute room;
    Dwarf_Sword constant;
    Dwarf_Word bits;

    if (!dwarf_attr_integrate(variable, DW_AT_const_value, &room))
        return evaluate_attribute(scope, dwarf_attr_integrate(variable, DW_AT_location, &room));
    if (room.form == DW_FORM_sdata || room.form == DW_FORM_implicit_const)
        return dwarf_formsdata(&room, &constant) ? nowhere
                                                 : (struct place){ PLACE_VALUE, constant };
    return dwarf_formudata(&room, &bits) ? nowhere : (struct place){ PLACE_VALUE, bits };
}
