/*
 * The perch command that the user wants run on the board. Its -o names a file on the workstation.
 * So perch-host finds that option itself, rather than trust a path that the board sends back.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

struct board_command {
    string_vec words;     /* to run on the board; RESULT_PATH replaces the file of -o */
    const char *typed_as; /* the typed prefix: `perch-host remote root@board --` */
    const char *output;   /* the local file for MESSAGE_RESULT; NULL for none, or for -o - */
    bool appends;         /* it has --append, which the caller refuses if there is an `output` */
    bool is_capture;      /* `output` is a capture */
    bool is_live;         /* partial output is worth keeping if the link drops */
    bool prints_names;    /* the board prints function names, so it needs symbols */
    const char *reader;   /* the perch-host command that reads the capture, or NULL */
    uint64_t duration_ns; /* its --duration; 0 without one, and for `watch` */

    /* `heap` and `calls` only record on the board. The caller then runs `reader` with these. */
    bool reports_here;
    string_vec report_words;
    struct arena arena;
};

/*
 * `line` is perch-host's whole command line. `typed` is its tail, the board's command, of one word
 * or more. Both end with NULL, and must outlive `command`. Unknown options pass to the board.
 */
void board_command_parse(struct board_command *command, char *const *line, char *const *typed);
void board_command_free(struct board_command *command);
