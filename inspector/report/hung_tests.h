/* Tells the tests that have hung from those that are only under way beside them. */
#pragma once

#include "base/map.h"
#include "inspector/report/report.h"

/*
 * Sets `hung` in each of the report's tests, and puts those first. It may be called again once the
 * findings have changed. `resting` has the party_key() of each party that is known to have done no
 * work for long; it is null if only the report says what they do.
 */
void report_mark_hung_tests(struct report *report, const struct map *resting);

/* The first test that hung. Failing that, the only one under way, unless it is a bystander. */
const struct report_test *report_main_test(const struct report *report);
/* "the test that hung is Shop.Refunds (in SetUp) at shop.cc:12"; null if there is no main test. */
const char *describe_tests(struct arena *arena, const struct report *report);
