/* Works out the accesses of a function, from its code and its DWARF. */
#pragma once

#include "symbols/host/data/accesses.h"
#include "symbols/host/data/module_data.h"
#include "symbols/symbolizer.h"

/* Set `symbolizer` and zero the rest. */
struct data_reader {
    struct symbolizer *symbolizer;
    struct type_table types;
    VEC(struct module_data *) modules;  /* by id */
    VEC(struct debug_info *) own_infos; /* those that the symbolizer did not adopt */
};

/* Whether the module's code and DWARF are both at hand. */
bool data_reader_knows(struct data_reader *reader, struct module *module);
void data_reader_free(struct data_reader *reader);

/* Whether the DWARF describes a function at an ELF address. */
bool data_reader_has_function(struct data_reader *reader, struct module *module, uint64_t address);

/* Sets up *function and its `control`, on any thread. False if control_flow_build fails. */
bool function_data_begin(struct function_data *function, const struct disassembly *code);

/*
 * After function_data_begin succeeds, finds the accesses. `wanted_lines` has a flag for each line,
 * or is NULL for all lines. Accesses that may share a stream with a wanted one are kept too. False
 * without DWARF for the code. Call function_data_free even if either step fails.
 */
bool function_data_read(struct function_data *function, struct data_reader *reader,
                        struct module *module, const bool *wanted_lines);
void function_data_free(struct function_data *function);
