/* Kprobes and uprobes, which tracefs turns into tracepoints. */
#pragma once

#include <sys/types.h>

#include "kernel/tracing/tracefs.h"

/* One line of kprobe_events or uprobe_events. */
struct probe {
    const char *group;
    const char *name;
    bool is_user;
    bool is_return;        /* makes a kretprobe; ignored with `is_user` */
    const char *place;     /* FUNCTION[+OFFSET], or for a program PATH:FILE_OFFSET */
    const char *arguments; /* with spaces between; or "" */
};

typedef VEC(struct probe) probe_vec;

/*
 * Defines the event GROUP:NAME at one place; -EEXIST if it exists. It never makes a uretprobe:
 * the caller must probe the function's exits, as event/probe/return_probe.c does.
 */
int probes_add(const struct probe *probe, struct error *err);

/* Deletes the probe's event and its companion events. */
int probes_delete(const struct probe *probe, struct error *err);

/* Whether one event can have several places, and constant arguments: from Linux 5.4. */
bool probes_share_events(void);

/* As probes_add, but adds a place if the event exists. That works only if probes_share_events. */
int probes_add_place(const struct probe *probe, struct error *err);

/* The extra events that make up a user return probe. They are in a group of their own. */
enum probe_companion {
    COMPANION_EXIT, /* a further exit, where events cannot share places */
    COMPANION_TAIL, /* the ends of tail calls */
};

/*
 * Returns the identity of one of `probe`'s companions: only `group`, `name` and `is_user` are set.
 * The caller must number the companions of each kind from 0, without gaps.
 */
struct probe probe_companion(const struct probe *probe, enum probe_companion kind, unsigned number,
                             struct arena *arena);
bool probe_is_companion(const struct probe *probe);

/* Appends all kprobes and uprobes, one entry for each place. The strings go into `arena`. */
int probes_list(struct arena *arena, probe_vec *probes, struct error *err);

/*
 * A group of temporary probes. A helper process removes them when perch ends, even if it is killed.
 * Probes made through perf_event_open would need no helper, but a task that has inherited one
 * cannot fork. A zeroed group is closed.
 */
struct probe_group {
    char name[32]; /* give it to probes_add as the probes' `group` */
    pid_t remover;
    int lifeline_fd; /* a pipe to the helper, which acts when this end closes */
};

/* Forks the helper. Harmless if the group is open. */
int probe_group_open(struct probe_group *group, struct error *err);

/* Waits for the helper to remove the probes, so close their events first. Harmless if closed. */
void probe_group_close(struct probe_group *group);
