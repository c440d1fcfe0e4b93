/* A thread that pushes a file to storage: on an SD card that can take longer than a queue lasts. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/error.h"

/* A zeroed one is not running. It must not move while it is. */
struct syncer {
    int fd;
    bool is_running;
    pthread_t thread;
    sem_t requests;
    atomic_bool is_stopping;
    atomic_int failure;
};

int syncer_start(struct syncer *syncer, int fd, struct error *err);
void syncer_stop(struct syncer *syncer);

/* Does not wait. Returns the errno of an earlier request that failed, or 0. */
int syncer_request(struct syncer *syncer);
