/* A party's Python frames, placed among its native ones, and a thread's Python name. */
#pragma once

#include "inspector/model/scene.h"

enum frame_kind python_classify_frame(const struct process *process, struct module *module,
                                      const struct source_frame *source);
void python_managed_frames(const struct thread *party, struct arena *scratch,
                           struct managed_frames *ret);
const char *python_thread_name(const struct thread *thread, struct arena *arena);
