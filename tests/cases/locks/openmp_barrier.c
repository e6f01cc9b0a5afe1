// One thread of an OpenMP team waits for input, so the others never get past a barrier.
// arch: x86_64
// build: gcc -O2 -g -fopenmp {src} -o {exe}
// env: OMP_WAIT_POLICY=passive
// verdict: asleep
// wait: member[012] barrier -
// wait: member3 signal -
// lock: member0 OpenMP barrier

#include "../case.h"

#include <omp.h>

int main(void) {
#pragma omp parallel num_threads(4)
    {
        name_numbered("member", (void *)(intptr_t)omp_get_thread_num());
#pragma omp barrier
        if (omp_get_thread_num() == 3) {
            say_ready();
            pause();
        }
#pragma omp barrier
        name_thread("done");
    }
}
