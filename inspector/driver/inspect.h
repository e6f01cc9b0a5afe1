/* The driver: looks at processes, follows holders, watches suspicions and writes the report. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "inspector/capture/stop_policy.h"
#include "inspector/report/report.h"

/* What these point at must outlive the inspector. */
struct inspect_options {
    bool tree;
    int64_t watch; /* nanoseconds that an unproven suspicion must stand; 0 takes one look */
    enum stop_policy stop;
    const struct pid_list *stop_only; /* if set, every other thread is read in place */
    bool all_arguments;               /* for every thread, and not only the culprits */
    const char *debug_directories;    /* colon-separated; null for the default places */
    bool debuginfod;

    /* Called now and then, never while a thread is stopped. Returning false ends with ECANCELED. */
    bool (*progress)(void *context, const char *activity, size_t done, size_t total);
    void *progress_context;
};

struct inspector;
struct inspector *inspector_create(const struct inspect_options *options);
/* The same for another source than the live system. The inspector destroys it in the end. */
struct capture;
struct inspector *inspector_create_with(const struct inspect_options *options,
                                        struct capture *capture);
void inspector_destroy(struct inspector *inspector);

/* Adds a target by its pid, or the id of any of its threads. Nothing is read yet. */
void inspector_add_target(struct inspector *inspector, pid_t id);

/*
 * Inspects the targets. One that vanishes or refuses goes to `skipped`; it is an error only if all
 * do (ESRCH if they are gone). Call it again for a fresh report: files stay loaded, only threads
 * that have moved are stopped again, and a suspicion that has already stood is not watched anew.
 * With `watch` 0 that is cheap enough to sample with. No thread is held between calls.
 */
struct error *inspector_inspect(struct inspector *inspector, struct report *ret) MUST_CHECK;

/*
 * Whether the last inspection read the process and found no runtime that has locks of its own. Such
 * locks look like idle waits to the kernel, so only an inspection can tell that they are stuck.
 */
bool inspector_found_only_native(struct inspector *inspector, pid_t pid);
