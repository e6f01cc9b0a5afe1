/*
 * A perf sample shows no vector or floating-point registers, so a loop that counts in those looks
 * the same in every sample. This tells such a loop from a spin by its code.
 */
#pragma once

#include "inspector/model/scene.h"

/* Whether the thread's innermost frame cannot come round to its pc without computing in them. */
bool loops_in_vector_registers(struct thread *thread);
