/* Time, in nanoseconds. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

/* The monotonic clock. */
int64_t clock_now(void);
/* Returns early if a signal is handled. */
void clock_sleep(int64_t duration);
/* Joins the thread if it ends within that time. */
bool join_within(pthread_t thread, int64_t duration);
