/* What `hangtrace run` tells people and CI services. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "inspector/watchdog/watchdog.h"

/* The first test that an incident has named. */
struct named_test {
    char name[1024], file[PATH_MAX]; /* empty if unknown */
    int line;
};

struct ci {
    const struct watchdog_options *watchdog;
    const char *report_directory, *junit_path; /* null if not wanted */
    bool color;
    int journal; /* the text of the incidents so far, shared between processes; or -1 */
    struct named_test *named_test; /* shared likewise; null without a JUnit file */
};

/* An incident, in words that are safe to print. */
struct incident_account {
    const struct incident *incident;
    const struct report_test *test; /* the first that the headline names; or null */
    const char *headline;           /* one line: what happened */
    const char *place;              /* one line: where the program is; or null */
    const char *cause;              /* the report's verdict and findings */
    const char *text;               /* the headline, the place and the whole report */
};

/* Call it once, before the watchdog starts. */
void ci_prepare(struct ci *ci);
/* The watchdog's callbacks. What cannot be written is complained of. */
void ci_report(void *context, const struct incident *incident);
void ci_finish(void *context, const struct run_outcome *outcome);

/* The rest is shared among the files of this folder. */

void account_init(struct incident_account *account, struct arena *arena, const struct ci *ci,
                  const struct incident *incident);
/* The report as text, with the headline and place before it. */
void account_write(const struct incident_account *account, FILE *out, bool color);
/* The innermost frame of the thread that is the program's own, or else the innermost; or null. */
const struct report_frame *own_frame(const struct report *report, pid_t tid);
const char *command_line(struct arena *arena, char *const *command);

/* Makes the folder and those above it. */
struct error *make_folders(const char *path) MUST_CHECK;
/* Writes text, JSON and HTML. `stem_ret` is their path without the extension. */
struct error *report_folder_save(const struct ci *ci, const struct incident_account *account,
                                 struct arena *arena, const char **stem_ret) MUST_CHECK;

/* Remembers the first test that it is given, for the case's name. `test` may be null. */
void junit_note_test(const struct ci *ci, const struct report_test *test);
/* One test case, which fails if the journal has text or the status is not 0. */
struct error *junit_save(const struct ci *ci, const struct run_outcome *outcome) MUST_CHECK;

bool github_is_here(void);
/*
 * Writes the report, fenced so that it cannot issue workflow commands, and then the annotations.
 * `out` must be at the start of a line.
 */
void github_write_log(FILE *out, const struct incident_account *account);
struct error *github_add_summary(const struct ci *ci, const struct incident_account *account)
    MUST_CHECK;

/* Hex digits that no other run has and no target can guess. */
const char *random_token(struct arena *arena, size_t digits);

/* The best lead, if there is no hang and it says more than that the command is quiet; or null. */
const struct report_finding *incident_lead(const struct incident *incident);
