/* The log of `perch watch`. */
#pragma once

#include <syslog.h>

#include "base/error.h"

/* From now on the log is syslog, instead of stderr with the time. */
void watch_log_use_syslog(void);

/* Logs a line as clean text, at LOG_INFO, LOG_WARNING or LOG_ERR. A blocked stderr drops it. */
void watch_log(int level, const char *format, ...) PRINTF_LIKE(2);

void watch_log_error(const struct error *err);
