// Five threads have an unlock of one GMutex ahead of them, but only one of them holds it.
// needs: libglib2.0-dev pkg-config
// arch: x86_64
// build: gcc -O2 -g -pthread {src} -o {exe} $(pkg-config --cflags --libs glib-2.0)
// verdict: stalled
// wait: main mutex keeper
// wait: worker* condvar -
// lock: worker0 queue_filled

#include "../case.h"

#include <glib.h>

typedef GMutex lock_t;
typedef GCond condition_t;
#define acquire g_mutex_lock
#define try_acquire g_mutex_trylock
#define release g_mutex_unlock
#define await g_cond_wait
#include "condvar_bystanders.h"
