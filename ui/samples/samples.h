/* The forms that a profile is shown in. Write errors are left in the stream. */
#pragma once

#include <stdio.h>

#include "inspector/report/profile.h"

/* Where the time goes, and which locks are waited for. The profile must be sorted. */
void samples_write_summary(FILE *out, const struct profile *profile);
void samples_write_folded(FILE *out, const struct profile *profile);
void samples_write_callgrind(FILE *out, const struct profile *profile);

/* Adds to one report of the process what the samples say of each thread, and of its locks. */
void samples_annotate(struct report *report, const struct profile *profile);
