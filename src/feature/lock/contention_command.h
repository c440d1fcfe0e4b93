/* The part of `lock contention` that perch and perch-host share. Only perch can also record. */
#pragma once

#include "cli/input.h"
#include "feature/lock/contention_view.h"
#include "kernel/target.h"

struct contention_settings {
    struct input_options input;
    struct contention_layout layout;
    struct target_request target;
    uint64_t duration_ns;
    enum contention_order order;
    enum output_format format;
};

/* The command's `run`, defined once in board/ and once in host/. */
int contention_run(const struct invocation *call, struct error *err);

/* Whether the user gave a command to run, -a or --duration. -p and -t do not count. */
bool contention_asks_to_record(const struct invocation *call);

/* Reports on -i or the default capture, with -p and -t as filters. Fails if asked to record. */
int contention_run_on_file(const struct invocation *call, struct error *err);

/* Reports on `source`, which takes the place of the settings' `input`. */
int contention_read_and_print(const struct invocation *call, const struct input_options *source,
                              struct error *err);
