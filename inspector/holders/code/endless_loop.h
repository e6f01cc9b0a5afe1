/*
 * Runs a thread on paper, to see whether it comes back to a state that it has been in. Then it will
 * go round for ever, unless something else changes what it reads.
 */
#pragma once

#include "inspector/model/scene.h"

/*
 * For a thread that runs or sleeps. False also if a branch cannot be decided, as after a system
 * call or a look at the clock. Takes the instructions that it runs out of `budget`.
 */
bool find_endless_loop(const struct thread *thread, struct step_budget *budget,
                       struct endless_loop *ret);
