/*
 * The protocol of `perch-host remote`. It runs over one ssh session, whose other end is the tether:
 * `perch tether` on the board. A message is a 32-bit type, a 32-bit size and that many bytes. There
 * are no versions, because perch-host puts the perch of its own release on the board.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/number.h"

enum message_type {
    MESSAGE_HEARTBEAT = 1, /* each way, every second: silence means that the link is gone */

    /* To the board. */
    MESSAGE_ARGUMENT,
    MESSAGE_VARIABLE,  /* NAME=VALUE */
    MESSAGE_DIRECTORY, /* where to run */
    MESSAGE_WINDOW,    /* struct winsize; before MESSAGE_RUN, it asks for a terminal */
    MESSAGE_RUN,       /* starts the command; uint64_t: --link-timeout in nanoseconds */
    MESSAGE_INPUT,     /* standard input, in answer to MESSAGE_WANTS_INPUT; empty at its end */
    MESSAGE_STOP,      /* uint32_t: a signal */
    MESSAGE_FETCH,     /* the path of a file to send; only after MESSAGE_EXIT */

    /* From the board. None of these lets it choose where perch-host writes. */
    MESSAGE_WANTS_INPUT,
    MESSAGE_OUTPUT,
    MESSAGE_ERRORS,
    MESSAGE_RESULT,   /* what the command wrote to RESULT_PATH */
    MESSAGE_EXIT,     /* uint32_t: the exit status */
    MESSAGE_FILE,     /* the next part of the fetched file */
    MESSAGE_FILE_END, /* uint32_t: 0 or an errno */

    /* Pieces of the board's request, and of the answer: see symbols/files/workstation_symbols.h. */
    MESSAGE_SYMBOL_REQUEST,
    MESSAGE_SYMBOLS,
    MESSAGE_OFFER_NAMES, /* to the board, before MESSAGE_RUN: ask about every stripped file */
    MESSAGE_TYPE_COUNT
};

/* On the board, the command's -o is replaced by this path, which leads to the tether. */
#define RESULT_FD 3
#define RESULT_PATH "/proc/self/fd/3"

/* The tether's first line. Before it comes the shell's text; after it, only messages. */
#define TETHER_GREETING "perch-remote tethered"

enum {
    MESSAGE_HEADER_SIZE = 8,
    MESSAGE_MAX_SIZE = 256 * 1024, /* twice the kernel's longest argument */
    MESSAGE_CHUNK_SIZE = 4000,     /* with its header, it fits one atomic write to a pipe */
    HEARTBEAT_MS = 1000,
};

struct message {
    uint32_t type;
    uint32_t size;
    const uint8_t *bytes; /* valid until the next inbox_fill */
};

/* Bytes received and not yet parsed. Start with a zeroed one, and free `bytes`. */
struct inbox {
    struct buffer bytes;
    size_t taken;
};

void message_append(struct buffer *out, enum message_type type, const void *bytes, size_t size);

/* The message's contents as a number of 4 or 8 bytes. */
uint64_t message_number(const struct message *message);

/* Calls read() once. False at the end of the stream, or on an error other than EINTR or EAGAIN. */
bool inbox_fill(struct inbox *inbox, int fd);

/* Sets *message and returns 1. Returns 0 if the next message is incomplete, or -EPROTO. */
int inbox_take(struct inbox *inbox, struct message *message);

/* The next line without its newline, or NULL if it is incomplete. Valid until inbox_fill. */
const char *inbox_take_line(struct inbox *inbox);

/* A program's size and CRC, to tell whether the board has an intact copy of the right perch. */
struct number_text program_identity(const struct buffer *contents);
