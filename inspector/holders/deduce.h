/* Arguments for a holder that need no code, for when the walk has found nobody. */
#pragma once

#include "inspector/model/scene.h"

/* Sets the holder of a resource that has `ownerless`. False if no argument applies. */
bool deduce_holder(struct resource *resource);
