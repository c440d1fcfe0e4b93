/* The log of `perch watch`. */
#pragma once

#include <syslog.h>

#include "base/error.h"

/* Sends later lines to syslog. By default they go to stderr, each with its time. */
void watch_log_use_syslog(void);

/*
 * Logs one line, as clean text. `level` is LOG_INFO, LOG_WARNING or LOG_ERR. If the log goes to
 * stderr and that stays blocked for a second, lines are dropped until it can be written again.
 */
void watch_log(int level, const char *format, ...) PRINTF_LIKE(2);

void watch_log_error(const struct error *err);
