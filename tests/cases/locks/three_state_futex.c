// Opposite orders on a hand-made lock of three states, which keeps no trace of its holder. Its code
// is inlined into its user.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: left mutex right
// wait: right mutex left
// cycle: left right
// lock: left lock_b
// lock: right lock_a
// frame: left take_both

#include "../case.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum { FREE, HELD, CONTENDED };
typedef atomic_int lock_t;

static inline void acquire(lock_t *word) {
    int seen = FREE;
    if (atomic_compare_exchange_strong(word, &seen, HELD)) return;
    while (atomic_exchange(word, CONTENDED) != FREE)
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, CONTENDED, NULL, NULL, 0);
}

static inline void release(lock_t *word) {
    if (atomic_fetch_sub(word, 1) == HELD) return;
    atomic_store(word, FREE);
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

#include "two_locks.h"
