/* Takes a running thread's registers and stack from a perf sample, which needs no stop. */
#pragma once

#include "inspector/capture/live/live.h"

/* An event that will take one sample. A zeroed one is not armed. */
struct perf_sampler {
    void *ring;
    bool user_only; /* we may not sample the thread while it is in the kernel */
};

/*
 * Has the kernel sample the thread once it has run for some microseconds. Returns 0, or an errno
 * value: ENOMEM means that there may be room once other samplers are disarmed.
 */
int perf_sampler_arm(struct perf_sampler *sampler, const struct arch *arch, pid_t tid);

/* If the sample has come, puts its registers, call and stack into the thread's snapshot. */
bool perf_sampler_read(const struct perf_sampler *sampler, struct live_process *process,
                       struct live_thread *thread);

void perf_sampler_disarm(struct perf_sampler *sampler);
