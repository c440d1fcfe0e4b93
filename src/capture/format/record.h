/* The kernel's records, from a ring buffer or a file: decoded into a struct, and encoded again. */
#pragma once

#include "base/cursor.h"
#include "capture/capture.h"

/* The fields of a sample that perch uses. Those that the event does not sample are zero. */
struct record_sample {
    uint64_t ip;
    uint64_t address;

    /* A sample without this field gets its event's fixed period, or 1 if the event has none. */
    uint64_t period;

    const uint64_t *callchain; /* leaf first, with PERF_CONTEXT_* markers */
    size_t callchain_length;

    const void *raw; /* a tracepoint's fields */
    size_t raw_size;

    uint64_t registers_abi; /* PERF_SAMPLE_REGS_ABI_*: NONE if no user registers follow */
    const void *registers;  /* 8 bytes for each bit of attr.sample_regs_user */

    const uint8_t *stack; /* only the bytes that the kernel filled, from the stack pointer up */
    size_t stack_size;

    /* The unfilled 64-bit words of the stack copy. perch keeps guessed frames there. */
    const void *after_stack;
    size_t after_stack_count;

    /* Locates the other fields, which stay in `record.bytes`. NULL if not decoded. */
    const struct sample_layout *layout;
    size_t unused_size; /* the bytes of those other fields */
};

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2; also PERF_RECORD_KSYMBOL, whose name is the path. */
struct record_mapping {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    const char *path;
    struct build_id build_id; /* if present, the device and inode fields are not stored */
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
};

/* A decoded record points into the bytes that it was decoded from. */
struct record {
    uint32_t type;
    uint16_t misc;
    const struct capture_event *event;     /* the capture's first, if the record names none */
    const struct perf_event_header *bytes; /* NULL if it was not decoded */

    uint64_t id;
    uint64_t stream_id;
    uint64_t time; /* in ns, on the event's clock; 0 if unknown */
    int32_t cpu;   /* -1 if unknown, as are `pid` and `tid` */
    int32_t pid;   /* the task that it is about: for a fork, the child */
    int32_t tid;

    union {
        struct record_sample sample;
        struct record_mapping mapping;
        const char *comm;
        struct {
            int32_t pid, tid;
        } other;       /* the parent in FORK and EXIT; the other task in SWITCH_CPU_WIDE */
        uint64_t lost; /* LOST and LOST_SAMPLES */
    };
};

/*
 * `bytes` is aligned to 8, and is as long as its header says. A type that the union above lacks
 * gets only the common fields. Fails with -EBADMSG if the record is damaged, and with -ENOENT for a
 * sample of an unknown event.
 */
int record_decode(const struct capture *capture, const struct perf_event_header *bytes,
                  struct record *record, struct error *err);

/* As record_decode, with the given event and id in place of the record's own. False if damaged. */
bool record_decode_as(const struct capture_event *event, uint64_t id,
                      const struct perf_event_header *bytes, struct record *record);

/*
 * Appends the record in the layout of `record->event`, cutting an oversized call chain or stack. A
 * sample field that perch does not use is kept, or written empty if that layout changes its format.
 * KSYMBOL and the types that perch does not decode are copied from `record->bytes`.
 */
void record_encode(const struct record *record, struct buffer *out);

/*
 * Start and end a record of any type. record_finish takes record_begin's result as `start`, pads
 * the record and sets its size. The caller must keep that size within RECORD_SIZE_LIMIT.
 */
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
void record_finish(struct buffer *out, size_t start);

/* Appends a name or path and its NUL, cut to PATH_MAX bytes, and pads the record from `start`. */
void record_put_name(struct buffer *out, size_t start, const char *name);

/*
 * The bytes of one field of a decoded sample, or an empty cursor if the sample lacks the field.
 * `field` must be SAMPLE_READ or a later one in enum sample_field.
 */
struct cursor record_sample_field(const struct record *record, enum sample_field field);

/* How many of the registers that `mask` selects come before the one with that kernel index. */
static inline size_t record_register_position(uint64_t mask, unsigned index)
{
    return (size_t)__builtin_popcountll(mask & ((1ULL << index) - 1));
}

/* Sets *value to a user register, by the kernel's index. False if the sample lacks it. */
bool record_register(const struct record *record, unsigned index, uint64_t *value);

static inline bool record_in_kernel(const struct record *record)
{
    return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* What follows a record's header. */
static inline struct cursor record_body(const struct perf_event_header *bytes)
{
    return cursor_over(bytes + 1, bytes->size > sizeof(*bytes) ? bytes->size - sizeof(*bytes) : 0);
}
