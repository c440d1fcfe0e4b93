/* Calls fdatasync in its own thread: on an SD card it can block until the queue overflows. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/error.h"

/* It must not move between syncer_start and syncer_stop. */
struct syncer {
    int fd;
    bool is_running;
    pthread_t thread;
    sem_t requests;
    atomic_bool is_stopping;
    atomic_int failure;
};

/* The caller keeps `fd` open until syncer_stop, which may skip a sync that is still pending. */
int syncer_start(struct syncer *syncer, int fd, struct error *err);
void syncer_stop(struct syncer *syncer);

/* Asks for a sync, without waiting. Returns the errno of an earlier sync that failed, or 0. */
int syncer_request(struct syncer *syncer);
