// A plain cycle, in a program that links a library called libc-utils.so. It loads below libc or
// above it, depending on the order of linking, so there is one of each. Neither is libc.
// build: echo 'int helper;' > {dir}/helper.c
// build: gcc -shared -fPIC {dir}/helper.c -Wl,-soname,libc-utils.so -o {dir}/libc-utils.so
// build: gcc -shared -fPIC {dir}/helper.c -o {dir}/libc-2.99.so
// build: gcc -O2 -g -pthread {src} -L{dir} -Wl,--no-as-needed,-rpath,'$ORIGIN' -lc-utils -lc -lc-2.99 -o {exe}
// verdict: deadlock
// wait: left mutex right
// wait: right mutex left
// cycle: left right

#include "abba.h"
