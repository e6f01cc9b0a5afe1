/* Many reports of the same targets, added up. Its size depends on the code that ran, not on the
 * time. */
#pragma once

#include "base/map.h"
#include "inspector/report/report.h"

/* Past these, what is new is counted under PROFILE_OVERFLOW. */
enum { PROFILE_MOST_NODES = 200000, PROFILE_MOST_LOCKS = 2000, PROFILE_MOST_NAMES = 2000 };
#define PROFILE_OVERFLOW "[too many to list]"

/* A count of thread samples, and how many of them found the thread running. */
struct sample_count {
    uint64_t all, running;
};

/* The samples at one line of a function, by whatever calls it was reached. */
struct profile_spot {
    struct report_frame frame; /* as a node's */
    struct sample_count samples;
};

struct profile_function {
    const char *name, *file, *module; /* an unnamed one is named after its module */
    struct sample_count own;          /* as the innermost frame that is not a library's */
    const struct profile_spot *hottest_running, *hottest_waiting;
    uint64_t last_sample; /* the number of the last one that had it on its stack */
};

/* A frame in the tree of stacks. A root stands for the threads of one name, and has no function. */
struct profile_node {
    const struct profile_node *caller;
    struct profile_function *function;
    struct report_frame frame; /* only `function`, `file`, `line` and `module` are set */
    uint64_t path;             /* a hash of the names from the root to here */
    struct sample_count self, total;
    bool recursive; /* its function is also among its callers */
};

/* The threads of one name. */
struct profile_group {
    const char *name;
    struct profile_node *root;
    const struct profile_spot *hottest;
    struct sample_count samples;
    uint64_t waits[WAIT_KIND_COUNT];
    size_t most_threads, present_threads;
};

struct profile_holder {
    const char *name; /* null if none could be named */
    const struct profile_spot
        *hottest; /* the function that it was in most, with no line; or null */
    bool elsewhere_too;
    bool inferred;
    uint64_t samples;
};

struct profile_lock {
    const char *description;
    uint64_t samples; /* of its waiters */
    struct LIST_OF(struct profile_holder) holders;
};

/* A zeroed profile is empty and ready. */
struct profile {
    struct arena arena;
    uint64_t rounds;
    struct sample_count samples;
    double seconds, longest_pause;
    size_t most_processes; /* in one sample */
    pid_t pid;             /* of the first target, as is `command` */
    struct string_list command;
    struct string_list notes;

    struct LIST_OF(struct profile_node *) nodes; /* callers first */
    struct LIST_OF(struct profile_function *) functions;
    struct LIST_OF(struct profile_group *) groups;
    struct LIST_OF(struct profile_lock *) locks;
    struct map nodes_by_key, functions_by_key, groups_by_name, locks_by_name, spots, strings;
};

void profile_deinit(struct profile *profile);

/* Adds one sample of each living thread and task of the report's targets. */
void profile_add(struct profile *profile, const struct report *report);

/* Null if no thread had that name. */
const struct profile_group *profile_find_group(const struct profile *profile, const char *name);

/* Puts the groups, locks and holders in falling order of their samples. */
void profile_sort(struct profile *profile);
