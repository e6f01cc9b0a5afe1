/* A hang or a lead as one look shows it. The driver confirms it, or sees it go. */
#pragma once

#include "inspector/findings/graph/ways_out.h"

struct suspicion {
    enum verdict kind;   /* of a finding */
    enum lead_kind lead; /* if it is no finding but a lead */
    enum confidence confidence;
    bool needs_watching;   /* it must stand for a while; otherwise one checked look proves it */
    int64_t since;         /* it has stood since this look */
    struct resource *lock; /* that the victims wait for, if the finding is about one */
    uint64_t polled_word;  /* the address that a spinner keeps reading, or 0 */
    bool is_cycle;
    bool all_parked;         /* it stands only while no party of the culprits' process moves */
    uint64_t waking_signals; /* that could end that; see SIGNAL_BIT */
    int64_t waited;          /* how long the culprits have, if the summary should say so */
    bool culprits_move;      /* they loop or tick, so it stands though they run */
    bool halted;             /* the culprits are stopped, frozen, zombies or stuck in the kernel */
    const struct suspicion *peer_hang; /* outside the targets; this lead has its culprits */
    bool is_starved_pool;              /* the culprits are its workers */
    struct way_out way_out;            /* of a cycle or an abandoned lock */
    bool holder_unknown; /* then the "culprit" is only the first thread to wait for `lock` */
    struct thread_list culprits; /* a cycle in its order */
    struct thread_list victims;  /* nearest first */
};

struct suspicion_list LIST_OF(struct suspicion);
