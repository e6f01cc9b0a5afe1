/* Inspects processes again and again, into a profile. */
#pragma once

#include "inspector/driver/inspect.h"
#include "inspector/report/profile.h"

struct sampler_options {
    struct pid_list targets;
    int64_t duration;               /* nanoseconds; 0 is no limit */
    int64_t interval;               /* the mean time from one sample to the next */
    struct inspect_options inspect; /* its `watch` is for the last report */

    /* Asked between samples, several times a second. */
    bool (*keep_going)(void *context, const struct profile *profile);
    void *context;
};

/*
 * It is an error only if there is no sample at all. `last_ret`, unless null, gets a last report,
 * whose findings have been watched as those of a dump are.
 */
struct error *sampler_run(const struct sampler_options *options, struct profile *profile,
                          struct report *last_ret) MUST_CHECK;
