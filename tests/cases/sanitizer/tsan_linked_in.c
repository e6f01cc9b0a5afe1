// tsan_hook_cycle with GCC's runtime linked into the program, which then does not export
// __tsan_init. The program is called like a shared library, which must make no difference.
// build: gcc -O1 -g -fsanitize=thread -static-libtsan -pthread {src} -o {dir}/server.so.test
// run: setarch -R {dir}/server.so.test
// verdict: deadlock
// wait: reporter mutex creator
// wait: creator sanitizer reporter
// cycle: reporter creator
// lock: creator thread registry

#include "tsan_hook_cycle.c"
