#include "feature/annotate/annotation_json.h"

#include <inttypes.h>

#include "base/number.h"

static void write_tally(struct json *json, uint64_t samples, uint64_t weight, uint64_t whole)
{
    json_u64(json, "samples", samples);
    json_u64(json, "weight", weight);
    json_double(json, "share", share_of(weight, whole));
}

/* As text, since a kernel's addresses do not fit in the numbers of most JSON readers. */
static void write_address(struct json *json, const char *key, uint64_t address)
{
    json_string(json, key, format_short("0x%" PRIx64, address).text);
}

static void write_instruction(struct json *json, const struct annotation *annotation,
                              const struct annotation_row *row)
{
    json_object(json, NULL);
    write_address(json, "address", row->address);
    json_u64(json, "offset", row->address - annotation->address);
    json_bool(json, "data", row->kind == ANNOTATION_DATA);
    json_string(json, "mnemonic", row->text);
    json_string(json, "operands", row->operands);
    if (row->jump_row == NO_ANNOTATION_ROW)
        json_null(json, "jump");
    else
        write_address(json, "jump", annotation->rows.items[row->jump_row].address);
    json_string(json, "target", row->target);
    json_string(json, "file", row->file);
    json_known_u64(json, "line", row->file, row->line);
    json_string(json, "inlined_function", row->inlined);
    if (row->type) {
        json_object(json, "access");
        json_string(json, "type", row->type);
        json_string(json, "field", row->field);
        json_known_i64(json, "offset", row->type_offset >= 0, row->type_offset);
        json_string(json, "variable", row->variable);
        json_end(json);
    } else {
        json_null(json, "access");
    }
    write_tally(json, row->samples, row->weight, annotation->weight);
    json_end(json);
}

void annotation_write_json(const struct annotation *annotation, const struct series *series,
                           struct json *json)
{
    json_object(json, NULL);
    json_string(json, "symbol", annotation->name);
    json_string(json, "dso", annotation->module->name);
    write_address(json, "address", annotation->address);
    write_tally(json, annotation->samples, annotation->weight,
                series->weight + series->filtered_weight);
    json_string(json, "remark", annotation->remark);
    json_array(json, "lines");
    vec_each (line, &annotation->hot_lines) {
        json_object(json, NULL);
        json_string(json, "file", line->file);
        json_u64(json, "line", line->line);
        json_string(json, "text", line->text);
        write_tally(json, line->samples, line->weight, annotation->weight);
        json_end(json);
    }
    json_end(json);
    json_array(json, "instructions");
    vec_each (row, &annotation->rows) {
        if (row->kind != ANNOTATION_SOURCE)
            write_instruction(json, annotation, row);
    }
    json_end(json);
    json_end(json);
}
