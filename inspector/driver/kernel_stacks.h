/* Kernel stacks are slow to read and decide nothing, so they are read once, for the report. */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/model/scene.h"

/* Sets `kernel_frames` of every thread, with text in `arena`. False if we may not read them. */
bool read_kernel_stacks(struct capture *capture, struct scene *scene, struct arena *arena);
