/*
 * Calls fdatasync in a thread of its own. On an SD card the call can block for so long that, if the
 * main thread made it, the queue of records would overflow.
 */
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
