/* Finds JSON reports in a CI log, which has other output too, and a prefix on each line. */
#pragma once

#include "base/list.h"

/*
 * The text of each report, without the prefixes, in `arena`. Each may be followed by other text.
 * Only reports that are laid out as hangtrace writes them are found.
 */
struct string_list log_find_reports(struct arena *arena, const char *log, size_t size);
