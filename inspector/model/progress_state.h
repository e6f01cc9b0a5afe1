/* What the looks so far have shown of a thread's progress. findings/progress/progress.c keeps it
 * current. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inspector/capture/ticking.h"

enum activity {
    ACTIVITY_WORKING,
    ACTIVITY_UNSURE, /* running; more looks will tell work from a spin */
    ACTIVITY_STILL,  /* it has not run, or only to ask again for the same thing */
    ACTIVITY_SPINNING,
};

enum { MOST_SPIN_SAMPLES = 8 };

/* The places where a running thread has been seen since it last did something new. */
struct spin_record {
    struct {
        uint64_t pc, digest;
    } places[MOST_SPIN_SAMPLES];
    uint8_t place_count;
    unsigned samples, repeats, yields;
    unsigned kernel_samples; /* which show only how it entered the kernel, and are not `samples` */
    uint64_t callers;        /* a hash of the outer frames */
    uint64_t yield_callers;  /* the same as seen from sched_yield, which is further in */
    uint64_t sleeps, run_time, bytes, first_user_ticks, first_system_ticks;
};

struct tick_record {
    struct tick_reading last_blocked;
    unsigned ticks;    /* looks that found it to have ticked, since it last worked */
    bool works;        /* it has done more than tick in this inspection */
    int64_t worked_at; /* the last look that found so, or the first look */
};

/* One turn of a loop that ends in the state in which it began. */
struct endless_loop {
    uint64_t digest; /* of its place, and of what it finds in the words that it polls */
    bool sleeps, asks_for_file;
    bool tries;            /* it calls pthread_mutex_trylock */
    uint64_t tried_mutex;  /* the address, or 0 if that is not known */
    unsigned polled_words; /* in writable memory, which it tests and does not write */
    uint64_t polled_word;  /* the address of one of them */
};

/* What a thread has done since it last read or wrote data, or touched a new page. */
struct loop_record {
    int64_t since;
    unsigned reading; /* of its snapshot, at the previous look */
    struct effort first_effort;
    uint64_t first_sleeps;
    struct endless_loop turn;
    unsigned hits, misses; /* looks that found it in that loop, and that did not */
    uint32_t mutex_owner;  /* of the mutex that it tries */
    bool needs_registers;  /* to tell which mutex it tries */
    bool contended;        /* that mutex has been seen free, or with another owner */
};

struct progress {
    enum activity activity;
    int64_t since; /* it has been as it is now since this look */
    bool spins;    /* whether or not it also has a wait */
    bool seen;
    unsigned reading;  /* of its snapshot, at the previous look */
    unsigned moves;    /* in this inspection */
    bool ran;          /* since the previous inspection */
    uint64_t poll_key; /* what it was last seen polling for */
    unsigned poll_looks, poll_misses;
    bool poll_sleeps;        /* between polls, rather than spinning */
    bool saw_holder;         /* of what it polls for, in any look */
    uint64_t first_run_time; /* when this inspection began */
    struct spin_record spin;
    struct tick_record ticking;
    struct loop_record loop;
};

/*
 * Whether it has woken, but only to tick (capture/ticking.h). Its activity is ACTIVITY_WORKING all
 * the same, since it may release or signal something. It takes two looks to tell.
 */
static inline bool progress_is_ticking(const struct progress *progress)
{
    return progress->ticking.ticks && !progress->ticking.works;
}

/* Whether it is still or only ticks, as it has since `ticking.worked_at`. Enough for a lead. */
static inline bool progress_is_at_rest(const struct progress *progress)
{
    return progress->activity == ACTIVITY_STILL || progress_is_ticking(progress);
}

/* Where one look falls within its inspection. Times are nanoseconds. */
struct look_time {
    int64_t now;
    int64_t start; /* when this inspection began */
    int64_t watch; /* how long it watches a suspicion */
    bool first;    /* this is its first look */
};
