/* Ordinary code to step through, built at three levels of optimisation. */
#pragma once

#include <stdint.h>

/* Each does about two thousand instructions of work on `x`, and gives a number that depends on it.
 */
uint64_t workload_O0(uint64_t x);
uint64_t workload_Os(uint64_t x);
uint64_t workload_O3(uint64_t x);
