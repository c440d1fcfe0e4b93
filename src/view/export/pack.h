/* A gzip encoder, for the pprof export and the HTML page. */
#pragma once

#include "base/buffer.h"

/* Appends the compressed form of `plain` to `buffer`, which must be another buffer. */
void pack_gzip(struct buffer *buffer, const struct buffer *plain);
