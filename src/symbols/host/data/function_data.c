#include "symbols/host/data/function_data.h"

#include "symbols/files/file_search.h"
#include "symbols/host/data/pointer_types.h"
#include "symbols/host/data/streams.h"

static struct module_data *module_of(struct data_reader *reader, struct module *module)
{
    vec_extend(&reader->modules, (size_t)module->id + 1);

    struct module_data **data = &reader->modules.items[module->id];

    if (!*data) {
        struct module_files *files = (void *)symbolizer_files(reader->symbolizer, module);

        *data = memory_alloc(1, sizeof(**data));
        (*data)->files = files;
        (*data)->types = &reader->types;
        if (files->binary)
            (*data)->info =
                debug_info_open_whole(files, symbolizer_file_search(reader->symbolizer));
        if ((*data)->info &&
            !symbolizer_adopt_debug_info(reader->symbolizer, module, (*data)->info))
            vec_push(&reader->own_infos, (*data)->info);
    }
    return *data;
}

bool data_reader_knows(struct data_reader *reader, struct module *module)
{
    return module_of(reader, module)->info != NULL;
}

bool data_reader_has_function(struct data_reader *reader, struct module *module, uint64_t address)
{
    Dwarf_Die die;

    return data_reader_knows(reader, module) &&
           debug_info_function(module_of(reader, module)->info, address, &die);
}

void data_reader_free(struct data_reader *reader)
{
    vec_each (data, &reader->modules) {
        if (*data)
            module_data_free(*data);
        free(*data);
    }
    vec_each (info, &reader->own_infos)
        host_debug_reader.close(*info);
    vec_free(&reader->own_infos);
    vec_free(&reader->modules);
    type_table_free(&reader->types);
}

bool function_data_begin(struct function_data *function, const struct disassembly *code)
{
    *function = (struct function_data){.code = code};
    return control_flow_build(&function->control, code);
}

bool function_data_read(struct function_data *function, struct data_reader *reader,
                        struct module *module, const bool *wanted_lines)
{
    const struct disassembly *code = function->code;
    struct module_data *data = module_of(reader, module);
    Dwarf_Die die;

    if (!data->info || !debug_info_function(data->info, code->lines.items->address, &die))
        return false;

    AUTO_FREE_WITH(value_flow_free)
    struct value_flow values = {code, &function->control, .module = data};
    AUTO_FREE_WITH(pointer_facts_free) struct pointer_facts facts = {0};

    pointer_facts_read(&facts, &values, &die);
    function->word_size = values.word_size;
    streams_list_accesses(function, &values, wanted_lines);
    pointer_types_place(function, &values, &facts, &die);
    streams_find(function, &values);
    return true;
}

void function_data_free(struct function_data *function)
{
    control_flow_free(&function->control);
    vec_each (stream, &function->streams)
        vec_free(&stream->accesses);
    vec_free(&function->streams);
    vec_free(&function->accesses);
    vec_free(&function->access_of_line);
}
