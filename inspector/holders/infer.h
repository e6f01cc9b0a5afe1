/* Names the holders of locks that record none, with the evidence; or says why it cannot. */
#pragma once

#include "inspector/holders/claim.h"

/* Fills the holders or candidates of every resource that has `ownerless`, within a work budget. */
void infer_holders(struct scene *scene);

/* A thread that does not wait for the resource and will release `target` next; or null. */
const struct thread *find_releaser(struct resource *resource, const struct lock_target *target,
                                   struct step_budget *budget);
