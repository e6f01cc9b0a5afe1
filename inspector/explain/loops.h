/* The words for leads about loops that get nowhere. */
#pragma once

#include "inspector/findings/graph/suspicion.h"

/* `name` is the first culprit's. Each gives null for a suspicion of any other kind. */
const char *summarise_loop(const struct suspicion *lead, const char *name, struct arena *arena);
const char *hint_for_loop(const struct suspicion *lead);
