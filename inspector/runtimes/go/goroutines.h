/* Goroutines as tasks. These are hooks of `struct runtime`. */
#pragma once

#include "inspector/model/scene.h"

void list_goroutines(struct process *process);
bool goroutine_is_unchanged(const struct thread *party, const struct memory *fresh);
/* A goroutine's own frames, where the native stack of the thread that it is on stops short. */
void add_goroutine_frames(const struct thread *party, struct arena *scratch,
                          struct managed_frames *ret);
