#pragma once

#include "ui/formats/format.h"

/* What the format writes for the reports, made in `arena`. */
const char *render(struct arena *arena, const struct format *format, const struct report *reports,
                   size_t count, bool ungrouped);
