/* Turns C++ and Rust symbol names into readable ones. */
#pragma once

#include "base/buffer.h"

/*
 * Appends the demangled name, without parameters, Rust's hash or a symbol version. A name that
 * cannot be demangled loses only its version. "@plt" stays. The result is not clean text.
 */
void demangle_append(struct buffer *text, const char *raw_name);

/* Appends C++ parameters such as "(int) const", or nothing. `name` comes from demangle_append. */
void demangle_parameters(struct buffer *text, const char *raw_name, const char *name);
