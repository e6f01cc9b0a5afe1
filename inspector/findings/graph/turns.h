/* Threads that take turns to wait for input, as around an accept mutex, and are idle. */
#pragma once

#include "inspector/model/scene.h"

enum turns {
    TURNS_NONE,  /* the waiters want the lock for something else than its holder does */
    TURNS_MAYBE, /* they would wait as it does, but perhaps for a reply in the middle of a job */
    TURNS_IDLE,  /* they would wait as it does, for new work */
};

/* Compares where `holder`, which has `lock`, waits for input with where the lock's waiters are. */
enum turns judge_turns(const struct resource *lock, const struct thread *holder);
