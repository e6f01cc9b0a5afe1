/* The plain fields of a record: numbers, flags and enums, but nothing that leads elsewhere. */
#pragma once

#include "unwind/variables/object_path.h"
#include "unwind/variables/variables.h"

/* Those of the innermost record that has any, among those around what `search` has found. */
void read_fields_around(struct object_search *search, struct arena *arena,
                        struct object_fields *ret);
