/* The interactive view. */
#pragma once

#include "base/error.h"
#include "inspector/report/report.h"
#include "ui/formats/format.h"

/* Has the type of `inspect_options.progress`. Returns false once the user has interrupted. */
typedef bool tui_progress(void *progress_context, const char *activity, size_t done, size_t total);

/* What to show: saved reports, or else what `inspect` makes. */
struct tui_source {
    const struct report *reports;
    size_t count;

    /*
     * Makes a fresh report, at the start and for each refresh. `progress` and its context are the
     * same in every call. ECANCELED means interrupted, and ESRCH that the targets have exited.
     */
    struct error *(*inspect)(void *context, tui_progress *progress, void *progress_context,
                             struct report *ret);
    void *context;
};

/* Whether standard output is a terminal that can show the view, and keys can be read from one. */
bool tui_available(void);

/*
 * Runs until the user quits, and gives the last verdict shown. It fails only if there is no first
 * report or no usable terminal. The terminal is restored by then.
 */
struct error *tui_run(const struct tui_source *source, const struct render_options *options,
                      enum verdict *verdict_ret) MUST_CHECK;
