// Opposite orders on musl's rwlock, which records not even its writer.
// needs: musl-tools
// arch: x86_64
// build: musl-gcc -O2 -g {src} -o {exe}
// verdict: deadlock
// wait: left rwlock right
// wait: right rwlock left
// cycle: left right
// lock: left lock_b
// lock: right lock_a
// frame: left take_both

#include "../case.h"

typedef pthread_rwlock_t lock_t;
#define acquire pthread_rwlock_wrlock
#define release pthread_rwlock_unlock
#include "two_locks.h"
