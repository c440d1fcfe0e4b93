/* Decides which findings count, and what they do to the exit status. */
#pragma once

#include "cli/options.h"
#include "feature/check/suppressions.h"

struct check_gate {
    string_vec suppression_paths;
    uint64_t error_exitcode; /* 0 if not given */

    struct suppressions suppressions; /* from check_gate_open */
};

/* --suppressions and --error-exitcode, which fill a struct check_gate. */
extern const struct option_spec check_gate_options[];

/* Validates `error_exitcode`, and reads the files. Call suppressions_free even if this fails. */
int check_gate_open(struct check_gate *gate, struct error *err);

/*
 * Returns the exit status. That is `error_exitcode` if the option was given, and the check found
 * something or was cut short. Otherwise it is `status`.
 */
int check_gate_status(const struct check_gate *gate, const struct finding_list *list, int status);
