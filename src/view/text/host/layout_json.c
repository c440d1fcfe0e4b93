#include "view/text/host/layout_views.h"

static void write_advice(struct json *json, const advice_vec *list)
{
    json_array(json, "advice");
    vec_each (advice, list) {
        json_object(json, NULL);
        json_string(json, "kind", advice->kind);
        json_string(json, "text", advice->text);
        json_double(json, "times_fewer_lines", advice->factor);
        json_end(json);
    }
    json_end(json);
}

static void write_walk(struct json *json, const struct data_profile *data,
                       const struct type_use *use, const struct data_walk *walk)
{
    static const char *const patterns[] = {"no-loop",         "fixed",     "strided",
                                           "variable-stride", "irregular", "pointer-chase"};
    int64_t step = (int64_t)walk->footprint.step;

    json_object(json, NULL);
    json_string(json, "function", walk->function);
    json_string(json, "file", walk->file);
    json_id(json, "line", walk->file ? (int32_t)walk->line : -1);
    json_double(json, "share", data_share(data, walk->weight));
    json_string(json, "pattern", patterns[walk->motion.pattern]);
    json_known_i64(json, "stride", walk->motion.pattern == PATTERN_STRIDED,
                   walk->motion.stride < 0 ? -step : step);
    json_u64(json, "touched_bytes", walk->footprint.bytes);
    json_double(json, "lines", walk->footprint.lines);
    json_array(json, "fields");
    vec_each (field, use->fields) {
        if (field_is_in(field, &walk->touched))
            json_string(json, NULL, field->name);
    }
    json_end(json);
    json_string(json, "finding", walk->finding);
    write_advice(json, &walk->advice);
    json_end(json);
}

static void write_type(struct json *json, const struct data_profile *data,
                       const struct type_use *use)
{
    json_object(json, NULL);
    json_string(json, "name", use->name);
    json_u64(json, "size", use->type->size);
    json_double(json, "share", data_share(data, use->weight));
    json_u64(json, "touched_bytes", use->touched_bytes);
    json_array(json, "fields");
    vec_each (field, use->fields) {
        const struct field_use *usage = &use->field_uses[field - use->fields->items];

        json_object(json, NULL);
        json_string(json, "name", field->name);
        json_string(json, "type", data_type_name(data->type_table, field->type));
        json_u64(json, "offset", field->offset);
        json_u64(json, "size", field->size);
        json_bool(json, "touched", usage->is_touched);
        json_bool(json, "written", usage->is_written);
        json_double(json, "share", data_share(data, usage->weight));
        json_end(json);
    }
    json_end(json);
    json_array(json, "loops");
    for (size_t i = 0; i < use->shown_walks; i++)
        write_walk(json, data, use, &use->walks.items[i]);
    json_end(json);
    write_advice(json, &use->advice);
    json_end(json);
}

void layout_write_json(const struct data_profile *data, const struct layout_choice *choice,
                       struct json *json)
{
    json_string(json, "event", data->series->name);
    json_u64(json, "samples", data->series->samples);
    json_bool(json, "counts_misses", series_counts_misses(data->series));
    json_u64(json, "line_size", data->line_size);
    json_bool(json, "line_size_assumed", !data->is_line_size_known);
    json_array(json, "types");
    vec_each (use, &data->types) {
        if (layout_choice_takes(choice, data, use))
            write_type(json, data, use);
    }
    json_end(json);
    json_double(json, "stack_share", data_share(data, data->stack));
    json_double(json, "constant_share", data_share(data, data->constant));
    json_double(json, "no_access_share", data_share(data, data->no_access));
    json_double(json, "unknown_share", data_share(data, data->unresolved + data->blind));
    json_array(json, "without_debug_info");
    vec_each (blind, &data->blind_modules) {
        json_object(json, NULL);
        json_string(json, "dso", blind->module->name);
        json_double(json, "share", data_share(data, blind->weight));
        json_end(json);
    }
    json_end(json);
}
