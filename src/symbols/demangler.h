#pragma once

#include "base/buffer.h"

/*
 * Appends a symbol's name as people write it: C++ and Rust demangled, without parameters, hashes or
 * a symbol version. It is not yet clean text.
 */
void demangle_append(struct buffer *text, const char *raw_name);
