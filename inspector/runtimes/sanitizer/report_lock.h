/*
 * The one owner field in a sanitizer's runtime: its report lock keeps the pthread_t of the thread
 * that reports, or forks. It names holders that the walk cannot, since fork takes and releases the
 * runtime's locks in separate handlers.
 */
#pragma once

#include "inspector/model/scene.h"

/* The address of that field, or 0 if the runtime has no symbols. */
uint64_t find_report_lock_by_name(struct process *process);

/* A `conclude` for the runtime's locks. It acts only if the walk has named no holder. */
void consult_report_lock(struct resource *resource);
/* The same for the thread registry, which is locked throughout a report. */
void consult_report_lock_for_registry(struct resource *resource);

/* The holder to name when the field matches no live thread. */
struct holder lost_reporter(void);
