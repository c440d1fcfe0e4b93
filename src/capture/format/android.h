/* What Android's simpleperf and OpenHarmony's hiperf add to perf.data: above all, symbol tables. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "capture/capture.h"

/* Reads a feature section of simpleperf or hiperf, and ignores any other type. */
void android_read_feature(struct capture *capture, unsigned type, struct cursor bytes);

/*
 * Reads a simpleperf record of event ids or of tracing data, and ignores any other type. simpleperf
 * splits a large record into pieces: `joined` collects them from one call to the next.
 */
void android_read_record(struct capture *capture, const struct perf_event_header *record,
                         struct buffer *joined);
