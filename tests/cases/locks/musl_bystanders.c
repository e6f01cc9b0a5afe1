// Five threads have an unlock of one musl mutex ahead of them, but only one of them holds it.
// needs: musl-tools
// arch: x86_64
// build: musl-gcc -O2 -g {src} -o {exe}
// verdict: stalled
// wait: main mutex keeper
// wait: worker* condvar -

#include "../case.h"

typedef pthread_mutex_t lock_t;
typedef pthread_cond_t condition_t;
#define acquire pthread_mutex_lock
#define try_acquire(lock) (pthread_mutex_trylock(lock) == 0)
#define release pthread_mutex_unlock
#define await pthread_cond_wait
#include "condvar_bystanders.h"
