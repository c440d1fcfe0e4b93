#include "capture/code_memory.h"

#include <sys/mman.h>

bool code_memory_is_heap(const struct record_mapping *mapping)
{
    return mapping->flags & MAP_SHARED && mapping->protection & PROT_EXEC &&
           !mapping->build_id.size && module_path_is_memory(mapping->path);
}

const struct module *code_memory_replaced_file(const struct address_space *space,
                                               const struct record_mapping *mapping)
{
    if (module_kind_of(mapping->path, false) != MODULE_JIT && !module_path_is_memory(mapping->path))
        return NULL;
    /* Huge pages may reach past the code at either end, so try the start, middle and end. */
    for (uint64_t half = 0; half <= 2; half++) {
        const struct mapping *old =
            address_space_find(space, mapping->start + (mapping->length - 1) / 2 * half);

        if (old && old->is_code && old->module->kind == MODULE_FILE)
            return old->module;
    }
    return NULL;
}
