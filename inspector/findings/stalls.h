/* Locks whose holders make no progress. The passes themselves are declared in search.h. */
#pragma once

#include "inspector/model/scene.h"

/* Whether the holder may be keeping the lock while processes that it has started do the work. */
bool may_hold_for_children(const struct resource *lock, const struct holder *holder);
