/* The tracepoint formats that perf and simpleperf store, in the layout of trace-cmd.dat. */
#pragma once

#include "base/cursor.h"
#include "capture/capture.h"

#define TRACING_DATA_MAGIC "\027\010Dtracing"

/*
 * Gives each tracepoint event of `capture` its format, and renames it unless its name is already
 * SYSTEM:NAME. Keeps the printk strings as facts. Damage is no error: events then lack a format.
 */
void tracing_data_read(struct capture *capture, struct cursor bytes);
