/* The layouts of the program's structures; see unwind/go/go_types.h. Keep what these give. */
#pragma once

#include "inspector/runtimes/go/records/program.h"
#include "unwind/go/go_types.h"

/* As in ("runtime.sudog", "elem.vu"). -1 if there is no such field. */
static inline int go_field_offset(struct go_program *program, const char *type, const char *path)
{
    return module_go_field(program->module, type, path);
}

/* 0 if there is no such structure. */
static inline uint64_t go_type_size(struct go_program *program, const char *type)
{
    return module_go_struct_size(program->module, type);
}

/* Such as "os.Signal"; or null. It lasts for one look. */
static inline const char *go_type_name(struct go_program *program, uint64_t descriptor)
{
    return module_go_type_name(program->module, descriptor, &program->process->scene->arena);
}
