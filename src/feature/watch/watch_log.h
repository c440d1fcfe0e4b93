/* The log of `perch watch`. */
#pragma once

#include <syslog.h>

#include "base/error.h"

/* Sends later lines to syslog. By default they go to stderr, each with its time. */
void watch_log_use_syslog(void);

/* Cleans and logs a line, at LOG_INFO, LOG_WARNING or LOG_ERR. Drops it if stderr is blocked. */
void watch_log(int level, const char *format, ...) PRINTF_LIKE(2);

void watch_log_error(const struct error *err);
