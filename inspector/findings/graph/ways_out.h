/* What could end a cycle of waits without any of its holders acting: signals, timers and FIFOs. */
#pragma once

#include "inspector/model/scene.h"

/* Least likely first. */
enum way_out_kind {
    WAY_OUT_NONE,
    WAY_OUT_REMOTE, /* it excludes a proof, but no working program is built on it */
    WAY_OUT_USUAL,  /* healthy programs wait like this */
};

struct way_out {
    enum way_out_kind kind;
    bool by_timer;    /* a timer may be running that will interrupt one of the waits */
    const char *text; /* "SIGTERM, which server (4821) catches"; in the scene's arena */
};

/* The likeliest way out for the threads. They are `idle` if they only wait to be given work. */
struct way_out find_way_out(const struct thread_list *cycle, bool idle);

/* Lists in `interrupters` of each resource the children whose exit would end the wait for it. */
void find_interrupters(struct scene *scene);
