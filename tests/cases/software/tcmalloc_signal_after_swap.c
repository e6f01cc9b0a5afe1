// As tcmalloc_in_signal_handler.c, but the signal came between the compare-and-swap that took the
// lock and the test of its result.
// needs: libtcmalloc-minimal4
// arch: x86_64
// build: gcc -O2 -g -pthread {src} -l:libtcmalloc_minimal.so.4 -o {exe}
// verdict: stalled
// wait: main mutex|spinlock main
// frame: main on_profile

#define AFTER_SWAP 1
#include "tcmalloc_in_signal_handler.c"
