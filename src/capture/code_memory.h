/* Recognises mappings of code that no file on disk holds: JIT heaps, and text moved to memory. */
#pragma once

#include "capture/address_space.h"
#include "capture/format/record.h"

/* Whether the mapping is a JIT's code heap: shared and executable, in a memfd or the like. */
bool code_memory_is_heap(const struct record_mapping *mapping);

/*
 * If `mapping` is anonymous or of a memory file, and lies over a file's code in `space`, returns
 * that file's module. Otherwise returns NULL. Call it before the mapping is applied.
 */
const struct module *code_memory_replaced_file(const struct address_space *space,
                                               const struct record_mapping *mapping);
