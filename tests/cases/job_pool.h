/* A pool in plain C: a linked list of function pointers, counted by a semaphore. */
#pragma once

#include "case.h"

#include <semaphore.h>

struct job {
    struct job *next;
    void (*run)(void *);
    void *argument;
};

struct pool {
    pthread_mutex_t lock;
    sem_t jobs;
    struct job *first, *last;
    intptr_t started;
    const char *name;
};

static struct job *pool_take(struct pool *pool) {
    while (sem_wait(&pool->jobs) != 0) {}
    pthread_mutex_lock(&pool->lock);
    struct job *job = pool->first;
    if (!(pool->first = job->next)) pool->last = NULL;
    pthread_mutex_unlock(&pool->lock);
    return job;
}

static void *pool_work(void *arg) {
    struct pool *pool = arg;
    name_numbered(pool->name, (void *)__atomic_fetch_add(&pool->started, 1, __ATOMIC_RELAXED));
    for (;;) {
        struct job *job = pool_take(pool);
        job->run(job->argument);
        free(job);
    }
    return NULL;
}

static struct pool *pool_create(void) {
    struct pool *pool = calloc(1, sizeof *pool);
    check(pool != NULL, "calloc");
    pthread_mutex_init(&pool->lock, NULL);
    sem_init(&pool->jobs, 0, 0);
    return pool;
}

static void pool_start(struct pool *pool, const char *name, int workers) {
    pool->name = name;
    while (workers--) start(pool_work, pool);
}

NOINLINE static void pool_add(struct pool *pool, void (*run)(void *), void *argument) {
    struct job *job = malloc(sizeof *job);
    check(job != NULL, "malloc");
    *job = (struct job){NULL, run, argument};
    pthread_mutex_lock(&pool->lock);
    *(pool->last ? &pool->last->next : &pool->first) = job;
    pool->last = job;
    pthread_mutex_unlock(&pool->lock);
    sem_post(&pool->jobs);
}
