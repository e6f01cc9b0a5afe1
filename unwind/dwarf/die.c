#include "unwind/dwarf/die.h"

#include <dwarf.h>

#include "base/strings.h"
#include "unwind/symbols/demangle.h"

/* Bounds nesting and chains of references, which can be circular in a corrupt file. */
enum { MAX_DEPTH = 64 };

bool die_walk(Dwarf_Die *parent, enum die_visit (*visit)(Dwarf_Die *die, void *context),
              void *context)
{
    Dwarf_Die path[MAX_DEPTH];
    int depth = dwarf_child(parent, &path[0]) == 0 ? 0 : -1;
    const char *reached = NULL;

    /* Only go forwards: a corrupt sibling link could lead back to entries already visited. */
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

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;

    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

bool die_bare_type(Dwarf_Die *die, Dwarf_Die *ret)
{
    Dwarf_Attribute value;
    Dwarf_Die type;

    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &value), &type) ||
        dwarf_peel_type(&type, ret) != 0)
        return false;
    /* With -fdebug-types-section, the definition is in a unit of its own. */
    if (dwarf_formref_die(dwarf_attr(ret, DW_AT_signature, &value), &type))
        *ret = type;
    return true;
}

bool die_is_pointer(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static const char *declaring_file(Dwarf_Die *die)
{
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Files *files;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &value), &index) != 0 ||
        !dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

bool die_is_from_library(struct arena *arena, Dwarf_Die *die)
{
    const char *file = declaring_file(die);

    /* Go puts the package in the name, and makes a structure for each type of channel. */
    if (string_matches(dwarf_diename(die), "runtime.* sync.* sync/* internal/* hchan<*"))
        return true;
    if (file)
        return string_matches(
            file, "/usr/include/* /usr/local/include/* /usr/*-linux-*/include/* "
                  "*/include/c++/* */lib/gcc/* /rustc/* */rustc-*/library/* */.cargo/registry/* "
                  "*/absl/synchronization/* */boost/thread/*");
    /* Rust records no file for a type. */
    return string_matches(die_qualified_name(arena, die),
                          "std::* core::* alloc::* lock_api::* parking_lot*");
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

/* DWARF has no mark for a closure: it is a class that has no name and can be called. */
static const char *unnamed_class(Dwarf_Die *class)
{
    Dwarf_Die member;

    die_each_child(&member, class)
        if (string_starts_with(dwarf_diename(&member), "operator()"))
            return "{lambda}";
    return "{unnamed type}";
}

static const char *scope_name(Dwarf_Die *scope)
{
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return dwarf_diename(scope) ?: "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return dwarf_diename(scope) ?: unnamed_class(scope);
    case DW_TAG_enumeration_type:
        return dwarf_hasattr(scope, DW_AT_enum_class) ? dwarf_diename(scope) : NULL;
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
    const char *mangled =
        die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);

    /* In C it is an assembler name, such as glibc's __GI_abort. */
    if (string_starts_with(mangled, "_Z") || string_starts_with(mangled, "_R"))
        return demangle(arena, mangled);
    return die_qualified_name(arena, die);
}
