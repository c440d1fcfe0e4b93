/* gzip and base64 encoders, for the pprof export and the HTML page. */
#pragma once

#include "base/buffer.h"

/* Both append the encoded form of `plain` to `buffer`, which must be another buffer. */
void pack_gzip(struct buffer *buffer, const struct buffer *plain);
void pack_base64(struct buffer *buffer, const struct buffer *plain);
