// One of three threads never reaches a barrier of LLVM's OpenMP runtime.
// needs: libomp5-14
// arch: x86_64
// build: gcc -O2 -g -fopenmp -c {src} -o {dir}/prog.o
// build: gcc {dir}/prog.o -l:libomp.so.5 -o {exe}
// env: KMP_BLOCKTIME=0
// verdict: asleep
// wait: member0 barrier -
// wait: member1 signal -
// wait: member2 barrier -

#include "../case.h"

#include <omp.h>

int main(void) {
#pragma omp parallel num_threads(3)
    {
        name_numbered("member", (void *)(intptr_t)omp_get_thread_num());
#pragma omp barrier
        if (omp_get_thread_num() == 1) {
            say_ready();
            pause();
        }
#pragma omp barrier
    }
}
