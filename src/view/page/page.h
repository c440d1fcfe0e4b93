/* The report as one HTML file. Its markup, style and script are in assets/. */
#pragma once

#include <stdio.h>

#include "base/io/json.h"
#include "count/result.h"
#include "profile/heap/heap_profile.h"

struct page {
    struct replay *replay;
    struct profile *profile;         /* needs source lines and a timeline, which page_write sorts */
    uint32_t series;                 /* the index of the series shown first */
    const struct heap_profile *heap; /* not NULL; empty unless the capture is of a heap */
    const char *title;
    const struct stat_result *stat; /* or NULL */
    size_t annotated;               /* how many functions of each event get their code shown */
    string_vec source_maps;
};

/* Call it after the replay. Unless `annotated` is 0, it reads binaries and source files. */
void page_write(const struct page *page, FILE *out);

/* The parts of the page's data. Each adds keys to the open object. */
void page_write_capture(const struct page *page, struct json *json);
void page_write_stat(const struct stat_result *stat, struct json *json);
void page_write_metrics(const struct page *page, struct json *json);
void page_write_code(const struct page *page, struct json *json);

/*
 * Adds the samples' keys, and appends their bulk data to `numbers`, as varints that page_model.js
 * reads. The profile's timeline must not be empty.
 */
void page_write_samples(const struct page *page, struct json *json, struct buffer *numbers);
