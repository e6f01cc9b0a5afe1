/* Durations as people type them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* About 73 years, so that adding a few to the clock cannot overflow. */
#define LONGEST_DURATION (INT64_MAX / 4)

/*
 * Reads what timeout(1) takes (10, 1.5s, 10m, 2h, 1d, inf) and also 500ms, 5min, "2 hours" and
 * 1h30m, as nanoseconds. Anything longer becomes LONGEST_DURATION, and only zero becomes 0.
 */
struct error *parse_duration(const char *text, int64_t *ret) MUST_CHECK;
