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

/*
 * board/ and host/ each define these two. On the board, contention_record records and then prints
 * the report. In perch-host it fails.
 */
extern const bool contention_can_record;
int contention_record(const struct invocation *call, struct error *err);

extern const struct command command_lock_record;

/* Reports on `source`, which takes the place of the settings' `input`. */
int contention_read_and_print(const struct invocation *call, const struct input_options *source,
                              struct error *err);
