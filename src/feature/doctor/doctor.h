/* The results of `perch doctor`'s checks, with remedies for what does not work. */
#pragma once

#include "base/error.h"
#include "hardware/topology.h"

enum check_status {
    CHECK_PASS,
    CHECK_WARN, /* something is limited, or a feature that few need is absent */
    CHECK_FAIL,
    CHECK_SKIP, /* not tried, for lack of something that it needs */
    CHECK_STATUS_COUNT
};

struct check_result {
    const char *id;
    const struct cluster *cluster; /* or NULL */
    enum check_status status;
    const char *detail;
    const char *remedy;  /* or NULL */
    const char *command; /* a command for root that applies `remedy`, or NULL */
};

struct doctor {
    struct topology topology;
    VEC(struct check_result) results;
    struct arena arena;

    /* The permissions that earlier checks have confirmed. */
    bool may_measure;
    bool may_measure_kernel;

    /* The check under way. */
    const char *id;
    const struct cluster *cluster;
};

/* Adds the result of the check under way. */
void doctor_report(struct doctor *doctor, enum check_status status, const char *format, ...)
    PRINTF_LIKE(3);
void doctor_report_error(struct doctor *doctor, enum check_status status, const struct error *err);

/*
 * These add a remedy or a command to the result that doctor_report has just added. The text output
 * shows the command only if the result has a remedy too.
 */
void doctor_remedy(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2);
void doctor_command(struct doctor *doctor, const char *format, ...) PRINTF_LIKE(2);

void doctor_free(struct doctor *doctor);

size_t doctor_count(const struct doctor *doctor, enum check_status status);
