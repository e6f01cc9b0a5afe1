#include "tests/emulator/workload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

/* Shaped like a std::function. */
struct task {
    uint64_t captured[2];
    uint64_t (*run)(uint64_t a, uint64_t b);
    void *manager;
};

struct record {
    struct task tasks[12];
    char name[40];
};

OPAQUE static uint64_t divide(uint64_t a, uint64_t b)
{
    int64_t divisor = (int64_t)(b % 1000) - 1001;

    return a / (b | 1) + a % 7 + (int64_t)a / divisor + (int32_t)a % (int32_t)divisor +
           (uint8_t)a / (uint8_t)(b | 1) + (int16_t)a / 10;
}

OPAQUE static uint64_t overflow(uint64_t a, uint64_t b)
{
    __uint128_t wide =
        (__uint128_t)a * b + ((__uint128_t)b << 64 | a) - ((__uint128_t)a << b % 128);
    int32_t small;
    uint64_t large;

    return (uint64_t)(wide >> 64) + __builtin_add_overflow((int32_t)a, (int32_t)b, &small) +
           __builtin_sub_overflow(0, small, &small) + __builtin_mul_overflow(a, b >> 60, &large) +
           __builtin_mul_overflow(small, (int8_t)b, &small) - (large < a);
}

OPAQUE static uint64_t shuffle_bits(uint64_t a, uint64_t b)
{
    struct {
        int low : 5, middle : 11;
        unsigned high : 9;
    } volatile fields = { (int)(a % 16), (int)(b % 1024) - 512, a >> 55 };

    return __builtin_bswap64(a) + __builtin_clzll(b | 1) + __builtin_ctz(a | 256) +
           __builtin_popcountll(b) + (a << b % 64 | a >> -b % 64) + fields.middle + fields.high +
           (uint64_t)((double)(a >> 40) * 1.5);
}

OPAQUE static uint64_t synchronise(uint64_t a, uint64_t b)
{
    static _Atomic uint64_t word;
    static _Atomic uint32_t state;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    uint32_t expected = a % 2;
    uint64_t bit = UINT64_C(1) << b % 64;

    pthread_mutex_lock(&mutex);
    pthread_rwlock_rdlock(&rwlock);
    a += atomic_fetch_add(&word, a) + !(atomic_fetch_or(&word, bit) & bit);
    a += atomic_compare_exchange_strong(&state, &expected, 2) + atomic_exchange(&state, b % 2);
    pthread_rwlock_unlock(&rwlock);
    pthread_mutex_unlock(&mutex);
    return a + expected;
}

static int compare_bytes(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

OPAQUE static uint64_t use_libc(struct record *record, uint64_t x)
{
    size_t size = x % sizeof *record;
    char *copy = calloc(sizeof *record + 1, 1);

    switch (x >> 20 & 7) {
    case 0:
        x += snprintf(record->name, sizeof record->name, "%lx %d", x, (int)x);
        break;
    case 1:
        qsort(&x, 5, 1, compare_bytes);
        break;
    case 2:
    case 3:
        memmove(copy, record, size);
        x += memcmp(copy, record, sizeof *record) != 0;
        break;
    case 4:
        memset(copy, '7', size % 12);
        x += strtoul(copy, NULL, 10);
        break;
    default:
        memset(copy, 'a', size);
        x += strlen(copy);
    }
    free(copy);
    return x;
}

OPAQUE static void swap_tasks(struct task *a, struct task *b)
{
    struct task kept = *a;

    *a = *b;
    *b = kept;
}

uint64_t WORKLOAD(uint64_t x)
{
    static uint64_t (*const routines[])(uint64_t, uint64_t) = { divide, overflow, shuffle_bits,
                                                                synchronise };
    static struct record saved;
    struct record record = { 0 };

    for (size_t i = 0; i < 4; i++) {
        record.tasks[i] = (struct task){ { x, x >> x % 64 }, routines[i], &record };
        swap_tasks(&record.tasks[i], &record.tasks[4 + x % 8]);
        const struct task *task = &record.tasks[4 + x % 8];
        x = x * 0x9e3779b97f4a7c15 + task->run(task->captured[0], task->captured[1]) + 1;
    }
    saved = record;
    return use_libc(&saved, x);
}
