// tsan_hook_cycle with GCC's runtime linked into the program, and no symbols at all.
// build: gcc -O1 -s -fsanitize=thread -static-libtsan -pthread {src} -o {exe}
// run: setarch -R {exe}
// verdict: deadlock
// wait: reporter mutex creator
// wait: creator sanitizer reporter
// cycle: reporter creator

#include "tsan_hook_cycle.c"
