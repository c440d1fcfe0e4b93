/* Which parts of a sample `script` prints, as perf's -F chooses them. */
#pragma once

#include "base/error.h"
#include "capture/capture.h"

enum script_field {
    SCRIPT_COMM = 1 << 0,
    SCRIPT_PID = 1 << 1,
    SCRIPT_TID = 1 << 2,
    SCRIPT_CPU = 1 << 3,
    SCRIPT_TIME = 1 << 4,
    SCRIPT_PERIOD = 1 << 5,
    SCRIPT_EVENT = 1 << 6,
    SCRIPT_TRACE = 1 << 7,
    SCRIPT_ADDR = 1 << 8,
    SCRIPT_IP = 1 << 9,
    SCRIPT_SYM = 1 << 10,
    SCRIPT_SYMOFF = 1 << 11,
    SCRIPT_DSO = 1 << 12,
    SCRIPT_SRCLINE = 1 << 13,
};

enum script_event_kind {
    SCRIPT_HARDWARE,
    SCRIPT_SOFTWARE,
    SCRIPT_TRACEPOINT,
    SCRIPT_RAW,
    SCRIPT_KIND_COUNT
};

/* A zeroed one gives each event its default fields. */
struct script_fields {
    struct field_choice {
        unsigned named;   /* script_field bits that -F asks for */
        unsigned dropped; /* bits to drop from the defaults */
    } by_kind[SCRIPT_KIND_COUNT];
};

/*
 * Parses the value of one -F, which is [KIND:]FIELD,... A list of plain names replaces the fields.
 * A list of +FIELD and -FIELD adds to them and removes from them.
 */
int script_fields_parse(struct script_fields *fields, const char *text, struct error *err);

/* Whether -F named `field`, for any kind of event. */
bool script_fields_asks_for(const struct script_fields *fields, enum script_field field);

/* Fails if -F named cpu, time or addr, and no event of the capture records that field. */
int script_fields_check(const struct script_fields *fields, const struct capture *capture,
                        struct error *err);

/* Returns the script_field bits to print for an event, without those that its samples lack. */
unsigned script_fields_of(const struct script_fields *fields, const struct capture_event *event,
                          bool shows_stack);
