/*
 * The layouts of a Go program's structures, from the descriptors that it keeps for reflection and
 * the garbage collector. A type is named as by reflect: "runtime.g". The module must have a Go
 * image.
 */
#pragma once

#include "unwind/elf/space.h"

/* The offset of a field, or of a field within one: "sched.sp". -1 if there is none. */
int module_go_field(struct module *module, const char *type, const char *path);
/* 0 if there is no such structure. */
uint64_t module_go_struct_size(struct module *module, const char *type);
/* The name of the type whose descriptor is at that address, made in `arena`; or null. */
const char *module_go_type_name(struct module *module, uint64_t descriptor, struct arena *arena);
