/*
 * Reads CPython's objects. An object is its address in the target, and 0 means none. Every function
 * accepts any address, is bounded, and gives 0, null, false or an empty list for what it cannot
 * read or what has another type. Lists and strings are made in the reader's arena.
 */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "inspector/runtimes/python/objects/layout.h"
#include "unwind/cpu/memory.h"

/* One reading of an interpreter. It caches types, names and code, so it must not outlast a look. */
struct python {
    const struct python_layout *layout;
    const struct memory *memory;
    struct arena *arena;
    uint64_t runtime, type_type; /* the addresses of _PyRuntime and PyType_Type */
    size_t budget; /* words left to read; once it is 0, containers and stacks look empty */
    struct map types, strings, codes, dicts, attributes;
    struct map memos; /* see bytecode/memo.h */
};

struct python_objects LIST_OF(uint64_t);

struct python_item {
    const char *name; /* the key, if that is a string; else null */
    uint64_t key, value;
};
struct python_items LIST_OF(struct python_item);

/*
 * Sets `python->layout` to one for that version, which it keeps in `storage`. The two addresses
 * must be set. False if there is no such layout, or if it does not fit the target.
 */
bool python_choose_layout(struct python *python, int minor, struct python_layout *storage);
/* Takes from the budget. False if it has run out. */
bool python_spend(struct python *python, size_t words);

uint64_t python_word(const struct python *python, uint64_t address);
/* A signed number of 1, 4 or 8 bytes. */
int64_t python_signed(const struct python *python, uint64_t address, size_t size);

uint64_t python_type(struct python *python, uint64_t object);
/* The type's tp_name: "_thread.lock" for a C type, "Condition" for a class; "" for no object. */
const char *python_type_name(struct python *python, uint64_t object);
/* tp_basicsize of the object's type. */
uint64_t python_basic_size(struct python *python, uint64_t object);
/* Whether the name of its type, or of a base of that, is in `names`; see string_matches. */
bool python_is(struct python *python, uint64_t object, const char *names);
/* tp_name of an object that is itself a type; else null. */
const char *python_class_name(struct python *python, uint64_t type);

/* As UTF-8, cut at 4,096 characters. */
const char *python_string(struct python *python, uint64_t object);
/* An int or a bool of up to 64 bits. A negative one is in two's complement. */
bool python_int(struct python *python, uint64_t object, uint64_t *ret);
const uint8_t *python_bytes(struct python *python, uint64_t object, size_t *size_ret);
/* The items of a tuple, list, set or deque. */
struct python_objects python_elements(struct python *python, uint64_t object);

struct python_items python_dict_items(struct python *python, uint64_t dict);
uint64_t python_dict_get(struct python *python, uint64_t dict, const char *key);

/*
 * What the object itself stores: its __dict__ in any form, its __slots__, and the object members of
 * a C type, such as a method's __self__. For a module these are its globals.
 */
struct python_items python_attributes(struct python *python, uint64_t object);
/* One of those, or else an attribute of its class or of a base. Properties are not run. */
uint64_t python_attribute(struct python *python, uint64_t object, const char *name);
/* The object that a bound method, written in Python or in C, is bound to. */
uint64_t python_method_self(struct python *python, uint64_t method);
/* The name of a method that is written in C. */
const char *python_builtin_name(struct python *python, uint64_t method);
/* What a weak reference refers to. */
uint64_t python_referent(struct python *python, uint64_t reference);
