/*
 * The result of an inspection, as plain data. Views see nothing else, so a saved report shows the
 * same as a live one. docs/json.md is its written form. A null string is unknown or absent.
 * Strings are the target's own bytes: every view must escape them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/arena.h"
#include "base/list.h"
#include "inspector/report/wait_kind.h"

/* Weakest first. */
enum verdict {
    VERDICT_HEALTHY,
    VERDICT_ASLEEP,
    VERDICT_SPINNING,
    VERDICT_STALLED,
    VERDICT_ABANDONED,
    VERDICT_DEADLOCK,
    VERDICT_COUNT,
};

/* What looks stuck without being shown to be. To add one, give it a word in report.c. */
enum lead_kind {
    LEAD_NONE, /* it is a finding */
    LEAD_CYCLE,
    LEAD_HELD_LOCK,
    LEAD_SLOW_READER,
    LEAD_SLOW_WRITER,
    LEAD_WAKER_CYCLE,
    LEAD_STARVED_POOL,
    LEAD_STOPPED,
    LEAD_KERNEL,
    LEAD_PEER,
    LEAD_EMPTY_READS,
    LEAD_BUSY_LOOP,
    LEAD_POLLING_LOOP,
    LEAD_TRYLOCK_LOOP,
    LEAD_TICKING_STALL,
    LEAD_PARKED,
    LEAD_RESULT,
    LEAD_CROWD,
    LEAD_QUIET,   /* from the watchdog alone */
    LEAD_UNKNOWN, /* from a newer hangtrace; it stays last */
    LEAD_KIND_COUNT,
};

enum confidence { CONFIDENCE_INFERRED, CONFIDENCE_PROVEN, CONFIDENCE_COUNT };

/* The words of the JSON report. */
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const lead_kind_names[LEAD_KIND_COUNT];
extern const char *const confidence_names[CONFIDENCE_COUNT];

static inline bool verdict_is_hang(enum verdict verdict)
{
    return verdict > VERDICT_ASLEEP;
}

struct report_frame {
    uint64_t pc;
    uint64_t offset; /* in `module`, as nm and addr2line know it */
    const char *function, *file, *module;
    const char *unnamed_reason; /* why there is no function */
    const char *found_by;
    int line; /* 0 if unknown */
    bool inlined;
    bool library;         /* the system's or a runtime's code, as opposed to the user's own */
    bool signal_return;   /* the frames before it are a signal handler's */
    bool guessed;         /* found by scanning, or beyond such a frame */
    const char *language; /* "python", "go" or "java"; null for native code */
};

struct report_stack {
    const char *end;                            /* "complete", or why it stops short */
    struct LIST_OF(struct report_frame) frames; /* innermost first */
};

struct report_holder {
    pid_t pid, tid; /* a tid of 0 is any thread of the process; both may be 0 if it is dead */
    bool alive;
    enum confidence confidence;
    const char *evidence; /* "its frame #6, __tsan::ReportRace, unlocks it next" */
    int64_t task;         /* if not 0, the holder is this task, and `tid` its thread or 0 */
};

struct report_holder_list LIST_OF(struct report_holder);

/* Whether it stands for any thread of its process. */
static inline bool holder_is_process(const struct report_holder *holder)
{
    return !holder->tid && !holder->task;
}

/* A number, a flag or an enum in the object that has a lock or a condition as a member. */
struct report_field {
    const char *name, *value;
};

struct report_wait {
    enum wait_kind kind;
    bool timed;
    bool needs_all;          /* every holder must act; otherwise any one will do */
    const char *name;        /* "lock_b", "ThreadSanitizer's thread registry", "pipe:[4711]" */
    const char *description; /* to follow "waits for": "mutex lock_b", "room in pipe:[4711]" */
    const char *detail;      /* "3 of 4 arrived", "full at 65536 bytes" */
    uint64_t address;        /* 0 if it is not in memory */
    struct report_holder_list holders, candidates;
    struct report_holder_list wakers; /* who would end a wait that has no owner */
    const char *holder_note;          /* why no holder is named, or who else might end the wait */
    const char *unknown_kind;         /* for WAIT_UNKNOWN, the word in the saved report */

    struct LIST_OF(struct report_field) fields; /* only in a culprit's wait */
    size_t fields_left_out;
};

struct report_argument {
    size_t frame; /* an index into the thread's stack */
    const char *name, *value;
};

/* A lock that a thread or a task has. */
struct report_hold {
    const char *name;
    uint64_t address;
    const struct report_frame *taken_at; /* only its function, file and line are set; or null */
    bool leaked; /* the lock records this owner, but none of its frames will release it */
};

/* A kernel thread, or a task: a thread that its runtime schedules, such as a goroutine. */
struct report_thread {
    pid_t tid;    /* for a task, the thread that it is on, or 0 */
    int64_t task; /* a task's id within its process; 0 for a kernel thread */
    const char *name;
    const char *runtime_name; /* what its runtime calls it, in full */
    char state;               /* the kernel's letter, or 0 if unknown */
    size_t stack;             /* an index into the process's `stacks` */
    const char *system_call;  /* "futex(lock_b, FUTEX_WAIT_PRIVATE, 2)" */
    struct string_list kernel_frames;
    struct LIST_OF(struct report_argument) args;
    struct LIST_OF(struct report_hold) holds;
    const struct report_wait *wait; /* null if it waits for nothing */
    const char *situation;          /* "in a signal handler", "stopped by job control" */
    const char *capture_note;       /* why it was read in place, or not at all */
    double idle_seconds;            /* it has not run for at least this long; negative if unknown */
    bool moved;                     /* it ran while it was watched, or since the report before */
    bool spinning;
    bool helper;       /* a runtime's own thread, whose ticking is no progress */
    bool housekeeping; /* a helper that views fold into one line with the others */
};

struct report_process {
    pid_t pid, parent;
    const char *arch;
    struct string_list command;
    int rank;                                     /* MPI or Slurm; negative if none */
    bool target;                                  /* false if it is here only as a holder */
    struct string_list notes;                     /* what is missing for this process, and why */
    struct LIST_OF(struct report_thread) threads; /* by rising tid */
    struct LIST_OF(struct report_thread) tasks;
    struct LIST_OF(struct report_stack) stacks;
};

/* A task among a finding's culprits or victims. */
struct task_reference {
    pid_t pid;
    int64_t id;
    size_t position; /* in the list that has both the threads and the tasks */
};

struct task_references LIST_OF(struct task_reference);

/* A finding, or a lead: the two differ only in their kinds. */
struct report_finding {
    enum verdict kind; /* of a finding; a lead leaves it zero */
    enum confidence confidence;
    const char *summary;   /* "2 threads wait for each other, 40 more are stuck behind them" */
    const char *situation; /* what a culprit is in the middle of, where that explains the hang */
    const char *hint;
    struct pid_list threads; /* the culprits, a cycle in its order; empty if none can be named */
    struct pid_list blocked; /* their victims, nearest first */
    struct task_references tasks, blocked_tasks; /* the same two lists, for tasks */
    const char *way_out; /* what might yet end a cycle: "SIGALRM, which process 4821 catches" */
    bool timer_may_end;  /* that is a timer, so the program may be waiting for it on purpose */
    enum lead_kind lead;
    const char *unknown_kind; /* for LEAD_UNKNOWN, the word in the saved report */

    bool holder_unknown;            /* the one culprit is only a lock's first waiter */
    struct pid_list direct_waiters; /* those of `blocked` that wait for the lock at its root */
    /* In a stall whose holder is some thread of the culprit's process: that process's others. */
    struct pid_list possible_holders;
};

struct finding_list LIST_OF(struct report_finding);

/* Whether its culprits are at fault. Those of a lead, or of `asleep`, are only where to look. */
static inline bool finding_blames(const struct report_finding *finding)
{
    return verdict_is_hang(finding->kind) && !finding->holder_unknown;
}

/* A test of a suite that a thread or a task is in the middle of. */
struct report_test {
    const char *framework, *name;
    const char *part; /* "SetUp" or "teardown"; null in the test's body */
    const char *file;
    int line;       /* where the test's own function stands; failing that, where it is defined */
    pid_t pid, tid; /* `tid` is 0 for a task */
    int64_t task;
    bool hung;
};

struct test_list LIST_OF(struct report_test);

struct report_skipped {
    pid_t pid;
    const char *reason;
};

struct report {
    struct arena arena; /* owns all that the report points at */
    const char *host;
    const char *time;      /* UTC, as in 2026-01-31T23:59:59Z */
    const char *core_file; /* null if the processes were live */
    enum verdict verdict;
    struct finding_list findings; /* strongest first */
    struct finding_list leads;    /* best first; they do not change the verdict */
    struct test_list tests;       /* those that hung first */
    struct LIST_OF(struct report_process) processes;
    struct LIST_OF(struct report_skipped) skipped;
    struct string_list notes;
    struct string_list series; /* for the last of several looks: who moved, and where they were */
    double watched_seconds;
    double paused_seconds; /* the longest that a running thread was held; negative if none was */
};

/* A party is a thread or a task. This names one within a report, and suits a map.  */
uint64_t party_key(pid_t pid, pid_t tid, int64_t task);

struct party_keys LIST_OF(uint64_t);

/* The keys of a finding's threads and tasks as one list in their true order, made in `arena`. */
struct party_keys merge_parties(struct arena *arena, const struct pid_list *threads,
                                const struct task_references *tasks);

/* A zeroed report is empty and ready. */
void report_deinit(struct report *report);
void report_set_time(struct report *report, time_t when);
