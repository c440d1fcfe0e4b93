/* Runs numbered jobs on a few threads, the caller's included. A zeroed struct work has no jobs. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    MOST_WORKERS = 3 /* besides the caller */
};

/* Set `run`, `context` and `count`, and zero the rest. It must not move until work_finish. */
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

/*
 * Jobs begin in order. With one CPU or a finite RLIMIT_AS there are no worker threads, so jobs run
 * only inside work_await and work_finish.
 */
void work_start(struct work *work);

/* Returns once that job is done. Meanwhile the calling thread runs jobs that have not begun. */
void work_await(struct work *work, size_t job);

/*
 * Must follow every work_start. Returns once all jobs are done, and zeroes `work`. With
 * `drops_rest`, the jobs that have not begun are never run.
 */
void work_finish(struct work *work, bool drops_rest);
