#include "unwind/die.h"

#include <dwarf.h>

#include "base/strings.h"
#include "unwind/demangle.h"

enum { MAX_DEPTH = 64 };

bool die_walk(Dwarf_Die *parent, enum die_visit (*visit)(Dwarf_Die *die, void *context),
              void *context)
{
    Dwarf_Die path[MAX_DEPTH];
    int depth = dwarf_child(parent, &path[0]) == 0 ? 0 : -1;
    const char *reached = NULL;

    /* Entries come in order. Corrupt sibling links could otherwise have us visit some many times.
     */
    while (depth >= 0 && (const char *)path[depth].addr > reached) {
        reached = path[depth].addr;
        enum die_visit next = visit(&path[depth], context);
        if (next == DIE_STOP)
            return true;
        if (next == DIE_ENTER && depth + 1 < MAX_DEPTH &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    return false;
}

const char *die_own_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;

    return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

bool die_number(Dwarf_Die *die, unsigned attribute, Dwarf_Word *ret)
{
    Dwarf_Attribute value;

    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), ret) == 0;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *ret)
{
    Dwarf_Attribute value;

    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), ret);
}

/* The entry that sits inside the namespace or class. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    Dwarf_Die next;

    for (int i = 0; i < MAX_DEPTH && (dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
                                      dwarf_attr(&die, DW_AT_specification, &link));
         i++)
        if (dwarf_formref_die(&link, &next))
            die = next;
    return die;
}

/* Moves `scope` to its child that is `die` or holds it. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *die)
{
    Dwarf_Die parent = *scope, child;

    die_each_child(&child, &parent) {
        if (child.addr > die->addr)
            break;
        *scope = child;
    }
    return scope->addr != parent.addr;
}

static const char *scope_name(Dwarf_Die *scope)
{
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return dwarf_diename(scope) ?: "{unnamed type}";
    case DW_TAG_subprogram:
        return dwarf_diename(scope);
    default:
        return NULL;
    }
}

const char *die_qualified_name(struct arena *arena, Dwarf_Die *die)
{
    Dwarf_Die declaration = declaration_of(*die), scope;
    const char *name = dwarf_diename(die), *prefix = "";

    if (!name || !dwarf_diecu(&declaration, &scope, NULL, NULL))
        return name;

    Dwarf_Attribute attribute;
    Dwarf_Word language = 0;
    dwarf_formudata(dwarf_attr(&scope, DW_AT_language, &attribute), &language);
    if (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11)
        return name;
    for (int i = 0; i < MAX_DEPTH && step_towards(&scope, &declaration); i++) {
        if (scope.addr == declaration.addr)
            break;
        const char *part = scope_name(&scope);
        if (part)
            prefix = arena_printf(arena, "%s%.1000s::", prefix, part);
    }
    return prefix[0] ? arena_printf(arena, "%s%s", prefix, name) : name;
}

const char *die_function_name(struct arena *arena, Dwarf_Die *die)
{
    Dwarf_Attribute value;
    const char *mangled =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &value)
                             ?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &value));

    /* In C it is an assembler name, such as glibc's __GI_abort. */
    if (string_starts_with(mangled, "_Z") || string_starts_with(mangled, "_R"))
        return demangle(arena, mangled);
    return die_qualified_name(arena, die);
}
