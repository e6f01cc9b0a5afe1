// The pool of function pointers, without optimisation or symbols.
// compilers: gcc clang
// build: {cc} -O0 -s -pthread {src} -o {exe}
// verdict: stalled
// culprit: worker*

#include "pool_of_function_pointers.c"
