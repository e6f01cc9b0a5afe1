/* One report or many, indexed and grouped for display. It takes time and memory in proportion. */
#pragma once

#include "base/map.h"
#include "inspector/report/report.h"

enum role { ROLE_CULPRIT, ROLE_VICTIM, ROLE_OTHER };

/* A thread or a task in its surroundings. */
struct node {
    const struct report *report;
    const struct report_process *process;
    const struct report_thread *thread;
    const struct report_stack *stack;
    uint64_t stack_key; /* equal for equal stacks, whatever their load addresses */
    struct code_place *place;
    struct group *group;
    enum role role;
    const struct cause *cause; /* the strongest that it has a role in, or null */
    size_t position;           /* among the culprits and then the victims of its report */
    bool carries_task;         /* its wait is that task's, and is told there */
    bool has_namesake;         /* only its id tells it from another party */
};

struct node_list LIST_OF(struct node *);

/*
 * Where the user's own code stands, and the library function that it has called. Threads that
 * busy-wait in a library are in one place though their stacks keep changing.
 */
struct code_place {
    size_t process_count;
    const struct report_process *last_counted;
    struct node_list speakers; /* for each process that is best described by it, one thread */
    bool in_mpi;               /* where a rank spins for another's fault */
    bool own;                  /* it is in the user's code at all */
};

/* Threads with equal stacks and the same role. Culprits in a chain of waits stand alone. */
struct group {
    struct node_list members;
    size_t moved_count, process_count;
    bool folded;         /* housekeeping threads, whose stacks differ: views give them one line */
    double idle_seconds; /* the least of any member */
    uint64_t spot_key;   /* 0 until crowd_text.c needs it */
    bool same_wait, same_call; /* as the first member */
    const char *processes;     /* "ranks 0-2, 5"; null if the overview has only one */
};

/* A finding or a lead. Where other reports repeat it, the first stands for all. */
struct cause {
    const struct report *report;
    const struct report_finding *finding;
    const struct report_process *process; /* null if it names no thread that we know */
    struct node_list culprits, victims;
    struct node_list repeats; /* a thread of each process that has it, this one's too */
    bool repeated;            /* an earlier cause stands for it */
};

struct overview {
    struct arena arena;
    const struct report *reports;
    size_t report_count, process_count, host_count;
    size_t thread_count, task_count; /* one node may stand for a task and its thread */
    bool host_unknown; /* for some report, as for a core file; `host_count` takes those as one */
    size_t rank_count; /* distinct ones: all the processes of one batch job may inherit the same */
    enum verdict verdict;
    bool has_leads; /* then `healthy` and `asleep` must not be shown as a clean bill */
    struct LIST_OF(struct node) nodes;
    struct LIST_OF(struct cause *) causes; /* hangs, then leads; without repeats */
    struct LIST_OF(struct group *) groups; /* culprits, victims, then the rest, odd ones first */
    struct LIST_OF(struct code_place *) places; /* those with speakers, odd ones first */
    struct map threads, processes;
};

/* The reports must outlive the overview. */
void overview_init(struct overview *overview, const struct report *reports, size_t count);
void overview_deinit(struct overview *overview);

/* These give null for what the report does not hold. `key` is from party_key(). */
struct node *overview_party(const struct overview *overview, const struct report *report,
                            uint64_t key);
/* The process's first culprit, or else its first thread. */
struct node *overview_process(const struct overview *overview, const struct report *report,
                              pid_t pid);
/* The thread that stands for a live holder of what `waiter` waits for. */
struct node *overview_holder(const struct overview *overview, const struct node *waiter,
                             const struct report_holder *holder);

/* It spins inside MPI, which is how ranks wait for each other. */
bool node_awaits_ranks(const struct node *node);
/* A lead blames nobody. Nor does a finding that has a lock's first waiter for its culprit. */
bool node_is_blamed(const struct node *node);

/* Equal for waits on the same thing with the same holders, in one report. */
uint64_t node_wait_key(const struct node *node);

/* Its process's title, if it is the main thread: a title says nothing of the others. Or null. */
const char *node_title(const struct node *node);

static inline bool node_awaits_lock(const struct node *node)
{
    return node->thread->wait && wait_kind_is_lock(node->thread->wait->kind);
}

static inline uint64_t node_key(const struct node *node)
{
    return party_key(node->process->pid, node->thread->tid, node->thread->task);
}

/* The number that the user knows it by. */
static inline long long node_id(const struct node *node)
{
    return node->thread->task ? node->thread->task : node->thread->tid;
}

static inline size_t overview_index(const struct overview *overview, const struct node *node)
{
    return node - overview->nodes.items;
}

/* Orders two values for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Sorts a list of pointers. */
#define sort_pointers(list, compare)                                                               \
    ((list)->count ? qsort((void *)(list)->items, (list)->count, sizeof(void *), compare) : (void)0)
