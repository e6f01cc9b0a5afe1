/* The wording of a parked process, a wait for a result, and a crowd. */
#pragma once

#include "inspector/explain/wakers.h"

bool is_about_sleepers(const struct suspicion *finding);
const char *summarise_sleepers(const struct suspicion *finding, party_namer *who,
                               struct arena *arena);
const char *hint_for_sleepers(const struct suspicion *finding);
