/* Completes the findings of a report, so that no view or watchdog has to work out their roles. */
#pragma once

#include "inspector/report/report.h"

/*
 * Fills in `direct_waiters` and `possible_holders` of each hang. For a report that was saved before
 * there were such fields, `is_old` has `holder_unknown` worked out too.
 */
void report_assign_roles(struct report *report, bool is_old);
