/* What the threads' frames say about the locks that they have. */
#pragma once

#include "inspector/runtimes/python/objects/process.h"

enum claim_kind {
    CLAIM_GUARDED, /* it is inside `with`, or after an acquire and inside try ... finally */
    CLAIM_BARE,    /* it is between an acquire and a release */
    CLAIM_RELEASE, /* it will release a lock that it has not acquired, as one does to signal */
};

struct python_claim {
    uint64_t lock;
    enum claim_kind kind;
    const struct thread *thread;
    size_t frame;
    struct source_site site; /* of the acquire; for CLAIM_RELEASE, of the release */
};
struct python_claims LIST_OF(struct python_claim);

/* Those of all the threads of the process on that lock, one for each thread at most. */
struct python_claims claims_on_lock(const struct process *process, uint64_t lock);
/* All of one thread's. */
const struct python_claims *thread_claims(const struct thread *thread);

/* Whether the thread asks for the lock as one does for a mutex: it will release it afterwards. */
bool awaits_as_mutex(const struct thread *thread, uint64_t lock);
/* Whether the frame has itself acquired the lock, by a call, and has not released it since. */
bool frame_has_acquired(struct python *python, const struct python_frame *frame, uint64_t lock);
