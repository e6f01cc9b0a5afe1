/* Signals as people type them. */
#pragma once

#include "base/error.h"

/* Reads what timeout(1) takes: TERM, sigterm, 15, RTMIN+1, or a shell's status such as 143. */
struct error *parse_signal(const char *text, int *ret) MUST_CHECK;
