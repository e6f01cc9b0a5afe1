/* Which processes are in the scene: the targets, their descendants, and holders of what they want.
 */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/model/scene.h"

/* Holders that are no targets join a report up to this count. */
enum { MOST_OUTSIDE_HOLDERS = 32 };

struct roster {
    struct capture *capture;
    struct scene scene;
    const struct inspect_options *options;
    struct arena arena;
    struct pid_list requested;

    /* These last for one inspection. */
    struct arena inspection_arena;
    struct LIST_OF(struct report_skipped) skipped;
    struct map tried; /* ids */
    struct error *first_error;
    size_t outside_holders;
    bool holders_left_out;
    int64_t longest_pause;
};

void roster_init(struct roster *roster, struct capture *capture,
                 const struct inspect_options *options);
void roster_deinit(struct roster *roster);

/* Opens the requested targets that are not open yet, and drops the holders of the last inspection.
 */
void roster_begin_inspection(struct roster *roster);

/* Looks at every process and, with `tree`, at new descendants. False if it was cancelled. */
bool roster_look(struct roster *roster, bool first);

/* Where a lock's holder was not found, stops the crowds that were spared. Returns whether it did.
 */
bool roster_look_closer(struct roster *roster);

/* Reads in place the outside processes that unmoved threads wait for. Returns whether any joined.
 */
bool roster_add_holders(struct roster *roster);

/* If no target is left: why. The caller owns the error. */
struct error *roster_check(struct roster *roster) MUST_CHECK;
