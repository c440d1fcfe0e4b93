/* Runs numbered jobs on a few threads, the caller's included. A zeroed struct work has no jobs. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_WORKERS = 3 /* besides the caller */
};

/* Set the first three, and zero the rest. It must not move from work_start to work_finish. */
struct work {
    void (*run)(void *context, size_t job); /* called concurrently, for jobs below `count` */
    void *context;
    size_t count;

    pthread_mutex_t lock;
    pthread_cond_t progress;
    size_t next;
    bool *is_done;
    pthread_t workers[MOST_WORKERS];
    size_t worker_count;
};

/* Jobs begin in order. With one CPU or under ulimit -v, they wait for work_await or work_finish. */
void work_start(struct work *work);

/* Returns once that job is done, and runs others in the meantime. */
void work_await(struct work *work, size_t job);

/* Awaits all jobs, or with `drops_rest` only those that have begun. Then zeroes `work`. */
void work_finish(struct work *work, bool drops_rest);
