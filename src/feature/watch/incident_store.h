/*
 * The folder of incidents. Each has three files, named perch-NUMBER-TIME-BOOT plus a suffix below.
 * NUMBER is one more than the highest in the folder, so the order does not depend on the clock.
 */
#pragma once

#include <dirent.h>
#include <stdint.h>

#include "base/error.h"

#define INCIDENT_CAPTURE ".data"
#define INCIDENT_REPORT ".report.txt"
#define INCIDENT_SNAPSHOT ".system.txt"

#define SMALLEST_STORE (512 * KIB) /* the least `max_total` */

/* Set `path`, `keep` and `max_total`, and zero the rest. */
struct incident_store {
    const char *path;
    uint64_t keep; /* the most incidents, counting a new one */

    /*
     * The most bytes for all incidents together. Before a new incident, the oldest are deleted
     * until at least a quarter of this is free.
     */
    uint64_t max_total;

    DIR *lock; /* the folder, kept open to hold the lock */
};

/* Where a new incident goes. */
struct incident_slot {
    char name[64]; /* without the folder or a suffix */
    uint64_t room; /* the most bytes that the caller may write to its three files together */
};

/* Creates and locks the folder. Fails with -EBUSY if another watch has it. */
int incident_store_open(struct incident_store *store, struct error *err);
void incident_store_close(struct incident_store *store);

/* Deletes the oldest incidents as needed, and fills `slot`. Fails with -ENOSPC on a full disk. */
int incident_store_reserve(const struct incident_store *store, struct incident_slot *slot,
                           struct error *err);
