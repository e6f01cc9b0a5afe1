#include "base/clock.h"

#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void clock_sleep(int64_t duration)
{
    if (duration > 0)
        nanosleep(&(struct timespec){ duration / SECOND, duration % SECOND }, NULL);
}

bool join_within(pthread_t thread, int64_t duration)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    int64_t end = now.tv_sec * SECOND + now.tv_nsec + duration;
    return pthread_timedjoin_np(thread, NULL, &(struct timespec){ end / SECOND, end % SECOND }) ==
           0;
}
