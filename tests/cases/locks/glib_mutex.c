// Opposite orders on GMutex, a bare futex word in a stripped library.
// needs: libglib2.0-dev pkg-config
// arch: x86_64
// build: gcc -O2 -g -pthread {src} -o {exe} $(pkg-config --cflags --libs glib-2.0)
// verdict: deadlock
// wait: left mutex right
// wait: right mutex left
// cycle: left right
// lock: left lock_b
// lock: right lock_a
// frame: left take_both

#include "../case.h"

#include <glib.h>

typedef GMutex lock_t;
#define acquire g_mutex_lock
#define release g_mutex_unlock
#include "two_locks.h"
