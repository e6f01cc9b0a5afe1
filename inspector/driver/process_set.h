/* Which processes are in the scene: the targets, their descendants, and outside holders. */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/driver/inspect.h"
#include "inspector/model/scene.h"

/* Holders that are no targets join a report up to this count. */
enum { MOST_OUTSIDE_HOLDERS = 32 };

struct process_set {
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

void process_set_init(struct process_set *set, struct capture *capture,
                      const struct inspect_options *options);
void process_set_deinit(struct process_set *set);

/* Opens the targets that are not open yet, and drops the holders that nobody waits for now. */
void process_set_begin_inspection(struct process_set *set);

/* Looks at every process and, with `tree`, at new descendants. False if it was cancelled. */
bool process_set_look(struct process_set *set, bool first);

/* Stops the crowds that were spared, where a holder was not found. Returns whether it did. */
bool process_set_look_closer(struct process_set *set);

/* Reads in place the outside processes that still threads wait for. True if any joined. */
bool process_set_add_holders(struct process_set *set);

/* If no target is left: why. The caller owns the error. */
struct error *process_set_check(struct process_set *set) MUST_CHECK;
