/* Works out what each thread waits for, and who holds it. */
#pragma once

#include "inspector/model/scene.h"

/* Fills the `wait` of every thread, and the scene's resources. */
void find_waits(struct scene *scene);
