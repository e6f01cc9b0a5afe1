/* Finds who would end the waits that have no owner. docs/wakers.md has the rules. */
#pragma once

#include "inspector/model/scene.h"

/*
 * Fills the wakers of native waits, and marks those that are for a queued task. The holders and the
 * progress of this look must be known. It walks only where a wait looks like part of a hang.
 */
void find_wakers(struct scene *scene, const struct look_time *when);
