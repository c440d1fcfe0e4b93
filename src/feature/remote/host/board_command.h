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
    string_vec words;     /* for the board; RESULT_PATH is the value of -o */
    const char *typed_as; /* the typed prefix: `perch-host remote root@board --` */
    const char *output;   /* the file for MESSAGE_RESULT, or NULL */
    bool appends;         /* it has --append */
    bool is_capture;      /* `output` is a capture */
    bool is_live;         /* partial output is worth keeping if the link drops */
    bool prints_names;    /* of functions, so the board needs the symbols of stripped files */
    const char *reader;   /* for a capture, the command that reads it */
    uint64_t duration_ns; /* its --duration, or 0 */

    /* `heap` and `calls` only record on the board. `reader` then runs here, with these options. */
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
