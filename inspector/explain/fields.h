/* The state that a lock or a condition guards, as far as it is safe to share. */
#pragma once

#include "inspector/model/scene.h"
#include "inspector/report/report.h"

/* Sets the fields of `ret` to those beside what `party` waits for, which must have its name. */
void explain_fields(const struct thread *party, struct arena *arena, struct report_wait *ret);
