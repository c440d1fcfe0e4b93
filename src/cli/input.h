/* Shared by the commands that read a capture: their options, and loading it into a profile. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "profile/calls/call_profile.h"
#include "profile/heap/heap_profile.h"
#include "profile/timing/probed_calls.h"

struct input_options {
    struct replay_options replay;
    struct filter_options filter;
    const char *output; /* input_open fails if this would overwrite the capture */
    bool no_inline;
    bool wants_off_cpu;     /* input_load weighs stacks by waiting time, not by samples */
    bool wants_wall;        /* input_load weighs them by waiting and running time together */
    string_vec source_maps; /* OLD=NEW */
};

/* Option tables that fill struct input_options. A command lists those that it takes. */
extern const struct option_spec input_file_options[];   /* -i */
extern const struct option_spec input_output_options[]; /* -o */
extern const struct option_spec input_symbol_options[]; /* --sysroot, --symbols, --no-inline... */
extern const struct option_spec input_filter_options[]; /* --comms, --pid, --cpu, --time... */
extern const struct option_spec input_time_options[];   /* --off-cpu, --wall */
extern const struct option_spec input_habit_options[];  /* -c and -f, as in perf report */
extern const struct option_spec input_source_options[]; /* --source-map */

/* The row of --full-names, for the bool at `offset`. input_symbol_options has it. */
#define FULL_NAMES_OPTION(offset)                                                           \
    {                                                                                       \
        0, "full-names", OPTION_FLAG, offset, NULL, "show whole C++ names, with parameters" \
    }

/* --full-names alone, for commands that record and then report. */
extern const struct option_spec input_name_options[];

/* What a command needs beyond symbol names. Those marked (L) work only with input_load. */
enum input_needs {
    INPUT_LINES = 1,             /* source files and lines */
    INPUT_TIMELINE = 2,          /* keep every sample with its time */
    INPUT_ALL_EVENTS = 4,        /* (L) also the auxiliary events, such as those of --off-cpu */
    INPUT_CALLS = 8,             /* (L) pair the entry and return probes, if any, into `calls` */
    INPUT_REPLACES_CAPTURE = 16, /* the output is a capture, so it may replace one */
    INPUT_SHOWS_GAPS = 32,       /* (L) do not warn of uncounted calls: the command does */
    INPUT_CALL_SITES = 64,       /* (L) in a capture of `calls`, keep each call site apart */
    INPUT_LEAVES = 128,          /* (L) only leaves are needed, so callers may be dropped */
    INPUT_FOR_MACHINES = 256,    /* labels are whole names, and overloads are one function */
};

/* It must not move while it is open. */
struct input {
    struct replay_options replay_options;
    struct replay replay;
    struct filter filter;
    struct profile profile;
    struct probed_calls calls;        /* with INPUT_CALLS */
    struct heap_profile heap;         /* of a heap capture */
    struct call_profile call_profile; /* of a capture of calls */

    const char *output_path; /* -o */
    FILE *out;               /* NULL until input_open_output */
};

/* Opens the capture, up to its first record. Call input_close even if this or input_load fails. */
int input_open(struct input *input, const struct program *program,
               const struct input_options *options, unsigned needs, struct error *err);

/* Does input_open, reads the whole capture into `profile`, and warns if it ends early. */
int input_load(struct input *input, const struct program *program,
               const struct input_options *options, unsigned needs, struct error *err);

void input_close(struct input *input);

/* Opens -o, or standard output, as `out`. End with input_finish in place of input_close. */
int input_open_output(struct input *input, struct error *err);

/*
 * If `out` is open, closes it as output_finish does. Then calls input_close. Returns `status`, or
 * -errno if that was not negative and the output has failed.
 */
int input_finish(struct input *input, int status, struct error *err);

/*
 * Returns a usage error which says that perch cannot read source lines or types. The remedy
 * suggests a perch-host command line, made of `command`, `value`, and the capture and symbol
 * options in `options`. Pass NULL as `options` for a live profile.
 */
int input_refuse_lines(const struct program *program, const struct input_options *options,
                       const char *command, const char *value, struct error *err);
