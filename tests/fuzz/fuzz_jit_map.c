/* A /tmp/perf-PID.map, read while it grows and then to its end; and its names, demangled. */
#include <stdio.h>

#include "symbols/demangler.h"
#include "symbols/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
    struct jit_map map = {0};
    struct buffer name = {0};
    struct carried_symbol symbol;

    if (!in)
        return 0;
    jit_map_read(&map, in, true);
    jit_map_read(&map, in, false);
    if (map.size_read != size)
        abort();
    vec_each (part, &map.parts) {
        vec_each (entry, &part->entries) {
            if (!jit_map_find(&map, entry->start, &symbol))
                abort();
            name.size = 0;
            demangle_append(&name, symbol.name);
        }
    }
    buffer_free(&name);
    jit_map_free(&map);
    fclose(in);
    return 0;
}
