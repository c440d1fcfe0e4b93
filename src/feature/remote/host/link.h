/* The connection to the board: the user's ssh in a child process, running a shell there. */
#pragma once

#include <pthread.h>

#include "base/cleanup.h"
#include "base/vec.h"
#include "feature/remote/channel.h"
#include "kernel/signals.h"

struct link_options {
    const char *destination; /* [USER@]BOARD */
    const char *port;        /* or NULL */
    const char *config;      /* or NULL */
    string_vec ssh_options;
    uint64_t timeout_ns; /* the link counts as dropped after this much silence */
};

/* It must not be moved in memory while it is open. */
struct link {
    const struct link_options *options;
    struct signals signals;
    pid_t ssh;
    int to_board;
    int from_board;
    struct inbox inbox;
    bool has_answered; /* until it is set there is no timeout: ssh may ask for a password */
    bool is_broken;
    uint64_t waited_ns; /* since the board was last heard */

    pthread_t heartbeat_thread;
    bool has_heartbeat;
    struct cleanup cleanup;
};

/* Calls signals_open and starts ssh, without waiting for it. Call link_close even if this fails. */
int link_open(struct link *link, const struct link_options *options, struct error *err);
void link_close(struct link *link);

/*
 * These four block, and fail with -EINTR on a stop signal. The last two set *line or *message,
 * whose bytes stay valid until the next call of any of the four or of link_wait.
 */
int link_write(struct link *link, const void *bytes, size_t size, struct error *err);
int link_send(struct link *link, enum message_type type, const void *bytes, size_t size,
              struct error *err);
int link_read_line(struct link *link, const char **line, struct error *err);
int link_read_message(struct link *link, struct message *message, struct error *err);

/*
 * Takes a message that has already arrived, without waiting, and skips heartbeats. Returns 1 and
 * sets *message if there is one, 0 if there is none, or -errno if the data is malformed.
 */
int link_take_message(struct link *link, struct message *message, struct error *err);

enum {
    LINK_OTHER_READY = 1 << 16
};

/*
 * Waits up to a second for data from the board, a signal, or input on `other_fd`, which may be -1.
 * Returns -errno once the link has dropped. Otherwise it returns a mask: the signal_events that the
 * caller must act on, and LINK_OTHER_READY if `other_fd` has input. No bit stands for the board's
 * data, so try link_take_message after each call.
 */
int link_wait(struct link *link, int other_fd, struct error *err);

/*
 * Starts a thread that sends a heartbeat every second, even while our output is blocked. The thread
 * writes to the same pipe as link_send. From then on, link_send's `size` must be at most
 * MESSAGE_CHUNK_SIZE, so that each write is atomic.
 */
int link_start_heartbeat(struct link *link, struct error *err);
