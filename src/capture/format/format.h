/* What perf.data adds to the kernel's constants: see docs/reference/capture-format.md. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define CAPTURE_MAGIC "PERFILE2"
#define CAPTURE_DEFAULT_PATH "perf.data"

enum {
    CAPTURE_PIPE_HEADER_SIZE = 16,
    CAPTURE_FEATURE_BITS = 256,
    RECORD_SIZE_LIMIT = 65528, /* in bytes, with the header */

    MISC_BUILD_ID_HAS_SIZE = 1 << 15, /* in the header of a build-id entry */
    COMPRESSION_ZSTD = 1,             /* a method in FEATURE_COMPRESSED */
    EVENT_UPDATE_NAME = 2,            /* a kind of RECORD_EVENT_UPDATE */
};

struct file_section {
    uint64_t offset;
    uint64_t size;
};

/* The start of the file. The pipe layout has only the first two fields. */
struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size; /* of one entry of `attrs`: an attribute and its ids' section */
    struct file_section attrs;
    struct file_section data; /* its size is 0 until the recorder ends cleanly */
    struct file_section event_types;
    uint64_t features[CAPTURE_FEATURE_BITS / 64];
};

/* How PERF_RECORD_LOST starts. */
struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t lost;
};

/* How PERF_RECORD_THROTTLE and PERF_RECORD_UNTHROTTLE start. */
struct throttle_record {
    struct perf_event_header header;
    uint64_t time;
    uint64_t id;
    uint64_t stream_id;
};

/* Records that a recorder adds to the kernel's. */
enum recorder_record_type {
    RECORD_ATTR = 64,
    RECORD_NOTE = 65, /* retired by perf, and skipped by other tools: see capture/format/note.h */
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum feature_type {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESCRIPTIONS = 12,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
};
