/* A copy of /proc/kallsyms. */
#include <stdio.h>

#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
    struct kallsyms list = {0};
    struct carried_symbol symbol;
    struct error err;

    if (!in)
        return 0;
    if (kallsyms_read(&list, in, &err) == 0) {
        vec_each (entry, &list.table.entries) {
            if (!symbol_table_find(&list.table, entry->start, &symbol) ||
                symbol.start != entry->start || !symbol.name[0])
                abort();
        }
        vec_each (module, &list.modules) {
            if (!kallsyms_module(&list, module->name))
                abort();
        }
    }
    kallsyms_free(&list);
    fclose(in);
    return 0;
}
