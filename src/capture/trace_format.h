/* The fields of a capture's tracepoints, as libtraceevent finds them in their formats. */
#pragma once

#include "capture/format/record.h"

enum trace_field_kind {
    TRACE_FIELD_NUMBER,
    TRACE_FIELD_ADDRESS, /* a pointer, or a long that may be one */
    TRACE_FIELD_TEXT,
    TRACE_FIELD_ARRAY,
};

struct trace_field {
    const char *name; /* not clean text */
    enum trace_field_kind kind;
    uint32_t offset; /* in the sample's raw data, in bytes */
    uint32_t size;
    uint32_t item_size; /* of a number, or of each in an array: 1, 2, 4 or 8 */
    bool is_signed;
    bool is_common;   /* every tracepoint has it */
    bool is_dynamic;  /* __data_loc: it holds the offset and length of its bytes */
    bool is_relative; /* __rel_loc: that offset counts from the field's end */
};

/* Repeated: lines of tracefs's printk_formats, which has the strings that fields point to. */
#define FACT_TRACE_STRINGS "trace_strings"

/* The prefix of the first field of capture/probe_fields.h. The function's number follows in hex. */
#define PROBE_FIELD_STACK "__sp_"

struct trace_format {
    struct trace_formats *owner;
    const char *system;
    const char *name;
    const char *text; /* the whole format file; it belongs to the event */
    VEC(struct trace_field) fields;
    size_t least_size;                     /* a sample with less raw data lacks some fields */
    bool prints_functions;                 /* with %ps or the like */
    const struct trace_field *probe_stack; /* the PROBE_FIELD_STACK field, or NULL */
};

/* Each event's format, parsed when first asked for. Set the first two fields; zero the rest. */
struct trace_formats {
    /*
     * Set this if the formats come from the running kernel. Otherwise a child process parses each
     * one first, because a damaged format can crash libtraceevent.
     */
    bool are_trusted;

    const struct capture *capture; /* for trace_format_constant; may be NULL */
    VEC(struct trace_format *) by_event;
    struct map constants; /* by address */
    size_t facts_read;
    struct arena arena;
};

/*
 * Returns NULL if the event lacks PERF_SAMPLE_RAW, has no format, or has one that cannot be parsed.
 * The result is good until trace_formats_free.
 */
const struct trace_format *trace_format_of(struct trace_formats *formats,
                                           const struct capture_event *event);
void trace_formats_free(struct trace_formats *formats);

/* `name` is SYSTEM:NAME. False for a NULL format. */
bool trace_format_is(const struct trace_format *format, const char *name);

/* NULL if there is no such field. The functions below read a NULL field as empty, 0 or "". */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

/* The field's bytes. Empty if the sample is too short. */
struct cursor trace_field_bytes(const struct trace_field *field, const struct record *sample);

/* The field's number, or item `index` of an array. A signed value is sign-extended. */
uint64_t trace_field_item(const struct trace_field *field, const struct record *sample,
                          size_t index);

static inline uint64_t trace_field_number(const struct trace_field *field,
                                          const struct record *sample)
{
    return trace_field_item(field, sample, 0);
}

/* Copies the field into `text`, which has `size` bytes, and returns `text`. It is not clean. */
const char *trace_field_text(const struct trace_field *field, const struct record *sample,
                             char *text, size_t size);

/* The string of FACT_TRACE_STRINGS at a kernel address, or NULL. It is not clean text. */
const char *trace_format_constant(const struct trace_format *format, uint64_t address);

/* Adds the text of printk_formats to a capture, as FACT_TRACE_STRINGS. */
void trace_strings_add(struct capture *capture, const char *text);

/* Decodes \n and \t in place, and drops the backslash of other escapes. Returns the length. */
size_t trace_unescape(char *text);

/* Whether the value of common_flags says that a hard or soft interrupt was being served. */
bool trace_flags_in_interrupt(uint64_t common_flags);
