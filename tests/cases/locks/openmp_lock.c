// Opposite orders on OpenMP's locks.
// arch: x86_64
// build: gcc -O2 -g -fopenmp {src} -o {exe}
// verdict: deadlock
// wait: left mutex right
// wait: right mutex left
// cycle: left right
// lock: left lock_b
// lock: right lock_a
// frame: left take_both

#include "../case.h"

#include <omp.h>

typedef omp_lock_t lock_t; /* all zeros is unlocked */
#define acquire omp_set_lock
#define release omp_unset_lock
#include "two_locks.h"
