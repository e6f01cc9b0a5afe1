/* The wording for parties that cannot go on, and for peers in trouble. */
#pragma once

#include "inspector/explain/wakers.h"

/* To follow a party's name: "is stopped", "is a zombie". Null if it is neither. */
const char *describe_halt(const struct thread *party, struct arena *arena);

/* For a suspicion that is `halted`, and has no `lock`. */
const char *summarise_halted(const struct suspicion *finding, party_namer *who,
                             struct arena *arena);
/* Null if there is nothing to add to the culprit's situation. */
const char *hint_for_halted(const struct suspicion *finding);

/* For a lead with a `peer_hang`, whose own summary is `hang`. */
const char *summarise_peer(const struct suspicion *lead, const char *hang, party_namer *who,
                           struct arena *arena);
