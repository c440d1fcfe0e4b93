/*
 * A command: its name, its help, its options and the function that runs it. A feature defines
 * `const struct command command_NAME` in a cmd_*.c, and a row in src/main adds it to a program.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "cli/options.h"

/* The headings of the list of commands, in order. */
enum command_topic {
    TOPIC_MEASURE,
    TOPIC_READ,
    TOPIC_BOARD,
    TOPIC_COUNT
};

struct invocation {
    const struct program *program;
    void *settings;  /* `settings_size` bytes: the defaults, overwritten by the options */
    char **operands; /* ends with NULL */
    int operand_count;
    char **command_line; /* the program's whole argv; ends with NULL */
};

struct command {
    const char *name;  /* one word, or two: "sched latency" */
    const char *alias; /* or NULL */
    enum command_topic topic;
    const char *summary;     /* a phrase for the list of commands */
    const char *operands;    /* for the usage line; with NULL, any operand is refused */
    const char *description; /* paragraphs, in lines of up to 79 columns; or NULL */
    const char *examples;    /* whole command lines, one a line; or NULL */
    bool runs_command;       /* it runs its operands, so the first one ends the options */

    const struct option_group *options;
    const void *defaults; /* NULL for all zeros */
    size_t settings_size;

    /* Returns an exit status, or -errno with `err` filled. */
    int (*run)(const struct invocation *call, struct error *err);
};

/* Only perch-host links these. In perch, the last three fields of struct program are NULL. */
struct debug_reader;
struct annotator;
struct symbol_defaults;

struct program {
    const char *name;
    const char *summary;
    const struct command *const *commands; /* ends with NULL */

    /* The other program. One of its commands, typed here, gets a hint to run it there. */
    const char *peer_name;
    const char *peer_place;           /* "the board" or "the workstation" */
    const char *const *peer_commands; /* ends with NULL; '_' joins two words */

    const struct debug_reader *debug_reader;
    const struct annotator *annotator;
    int (*read_project_file)(struct symbol_defaults *defaults, struct error *err);
};
