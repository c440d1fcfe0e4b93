#include "profile/host/annotation.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/demangler.h"
#include "symbols/host/data/function_data.h"
#include "symbols/host/source_file.h"

struct named_source {
    const char *name; /* clean */
    struct source_file file;
};

struct annotation_builder {
    struct annotation *annotation;
    const struct annotation_request *request;
    const struct sampled_symbol *sampled;
    struct symbolizer *symbolizer;
    const struct module_files *files;

    struct disassembly disassembly;
    VEC(uint32_t) row_of_line;
    struct intern source_paths;
    VEC(struct named_source) sources; /* by id in `source_paths` */

    struct buffer remarks;
    bool has_reported_missing, has_reported_changed;
    struct buffer text;
};

static void remark_on_change(struct annotation_builder *builder, const struct source_file *file,
                             const char *sign)
{
    if (!builder->has_reported_changed)
        text_add_sentence(&builder->remarks,
                          "%s %s, so its lines may not be those that were compiled.", file->path,
                          sign);
    builder->has_reported_changed = true;
}

static void remark_on_missing(struct annotation_builder *builder, const char *path, int status,
                              const struct error *err)
{
    if (builder->has_reported_missing)
        return;
    builder->has_reported_missing = true;
    if (status == -ENOENT)
        text_add_sentence(&builder->remarks,
                          "%s was not found: say where it is with --source-map OLD=NEW.", path);
    else
        text_add_sentence(&builder->remarks, "%s cannot be read: %s.", path, err->cause);
}

static const struct named_source *find_source(struct annotation_builder *builder, const char *path)
{
    uint32_t id = intern_string(&builder->source_paths, path);

    if (id < builder->sources.count)
        return &builder->sources.items[id];

    const struct elf_image *debug = builder->files->debug;
    struct named_source *source =
        vec_push(&builder->sources,
                 (struct named_source){.name = text_clean(&builder->annotation->arena, path)});
    struct stat built;
    struct error err;

    /* An image that the capture carries could name any of the user's files: open none. */
    if (!elf_image_is_from_file(debug))
        return source;

    int status = source_file_open(&source->file, path, &builder->request->source_maps,
                                  symbolizer_sources(builder->symbolizer), &err);

    if (status)
        remark_on_missing(builder, path, status, &err);
    else if (stat(debug->path, &built) == 0 && source->file.modified > built.st_mtime)
        remark_on_change(builder, &source->file, "is newer than the binary");
    return source;
}

static const char *source_text(struct annotation_builder *builder, const struct source_file *file,
                               unsigned line)
{
    builder->text.size = 0;
    if (!source_file_append_line(file, line, &builder->text) && file->line_starts.count)
        remark_on_change(builder, file, "is shorter than the binary says");
    return arena_string(&builder->annotation->arena, buffer_text(&builder->text));
}

static const char *label_of(const struct annotation_builder *builder, const char *name,
                            const char *parameters)
{
    return name ? stack_table_label(builder->request->profile->stacks, builder->sampled->module,
                                    name, parameters)
                : NULL;
}

/* Sets the instruction's file and line. If they differ from the last, adds a source row first. */
static void add_source_line(struct annotation_builder *builder, struct annotation_row *row,
                            struct annotation_row *current)
{
    uint64_t offset =
        builder->sampled->symbol.start + (row->address - builder->annotation->address);
    const struct source_frame *frame;

    if (!symbolizer_source(builder->symbolizer, builder->sampled->module, offset, DETAIL_LINES,
                           &frame) ||
        !frame->file || !frame->line)
        return;

    const struct named_source *source = find_source(builder, frame->file);

    row->file = source->name;
    row->line = frame->line;
    row->inlined = label_of(builder, frame->function, frame->parameters);
    if (current->file == row->file && current->line == row->line)
        return;
    *current = (struct annotation_row){.kind = ANNOTATION_SOURCE,
                                       .file = row->file,
                                       .line = row->line,
                                       .inlined = row->inlined,
                                       .text = source_text(builder, &source->file, row->line),
                                       .jump_row = NO_ANNOTATION_ROW};
    vec_push(&builder->annotation->rows, *current);
}

static void add_rows(struct annotation_builder *builder)
{
    struct annotation *annotation = builder->annotation;
    struct annotation_row current = {0};

    vec_each (line, &builder->disassembly.lines) {
        struct annotation_row row = {
            .kind = line->is_data ? ANNOTATION_DATA : ANNOTATION_INSTRUCTION,
            .text = arena_string(&annotation->arena, line->mnemonic),
            .address = line->address,
            .operands = arena_string(&annotation->arena, line->operands),
            .jump_row = NO_ANNOTATION_ROW,
        };

        if (!line->is_data)
            add_source_line(builder, &row, &current);
        vec_push(&builder->row_of_line, (uint32_t)annotation->rows.count);
        vec_push(&annotation->rows, row);
    }
}

static void add_data(struct annotation_builder *builder)
{
    AUTO_FREE_WITH(function_data_free) struct function_data function = {0};
    struct data_reader *reader = builder->request->data;
    struct arena *arena = &builder->annotation->arena;

    if (!reader || !function_data_begin(&function, &builder->disassembly) ||
        !function_data_read(&function, reader, builder->sampled->module, NULL))
        return;
    vec_each (access, &function.accesses) {
        struct annotation_row *row =
            &builder->annotation->rows.items[builder->row_of_line.items[access->line]];
        const struct data_place *place = &access->place;
        const struct data_field *field =
            place->type ? data_place_field(&reader->types, place) : NULL;

        row->data = row->type = arena_string(arena, data_place_type_name(&reader->types, place));
        row->field = field ? arena_string(arena, field->name) : NULL;
        row->variable = place->variable ? text_clean(arena, place->variable) : NULL;
        row->type_offset = place->type ? (int64_t)place->offset : -1;
        if (field)
            row->data = arena_format(arena, "%s: %s", row->type, row->field);
        else if (row->variable)
            row->data = arena_format(arena, "%s in %s", row->type, row->variable);
    }
}

/* The row whose bytes hold the address, or NULL. */
static struct annotation_row *row_at(const struct annotation_builder *builder, uint64_t address)
{
    uint32_t line = line_at(&builder->disassembly, address);

    if (address < builder->annotation->address || line == builder->disassembly.lines.count)
        return NULL;
    return &builder->annotation->rows.items[builder->row_of_line.items[line]];
}

static const char *name_address(struct annotation_builder *builder, uint64_t address)
{
    uint64_t offset;

    if (!module_files_offset(builder->files, address, &offset))
        return NULL;

    struct symbol symbol = symbolizer_find(builder->symbolizer, builder->sampled->module, offset);

    if (!symbol.raw_name)
        return NULL;
    symbol.name = label_of(builder, symbol.name, symbol.parameters);

    /* An ARM32 PLT stub has a second entry point for Thumb callers, so omit its offset. */
    if (offset == symbol.start || text_ends_with(symbol.name, "@plt"))
        return symbol.name;
    return arena_format(&builder->annotation->arena, "%s+0x%" PRIx64, symbol.name,
                        offset - symbol.start);
}

static void link_branch(struct annotation_builder *builder, const struct code_line *line)
{
    struct annotation *annotation = builder->annotation;
    struct annotation_row *row = row_at(builder, line->address);
    struct annotation_row *landing = row_at(builder, line->target);

    if (line->linked_name) {
        builder->text.size = 0;
        demangle_append(&builder->text, *line->linked_name ? line->linked_name : "[relocated]");
        row->target = text_clean(&annotation->arena, buffer_text(&builder->text));
    } else if (!line->is_call && landing && landing->address == line->target) {
        row->jump_row = (uint32_t)(landing - annotation->rows.items);
        landing->is_jump_target = true;
    } else if (!(row->target = name_address(builder, line->target))) {
        row->operands = arena_format(&annotation->arena, "%s%s0x%" PRIx64, row->operands,
                                     *row->operands ? ", " : "", line->target);
    }
}

static void add_samples(struct annotation_builder *builder)
{
    struct annotation *annotation = builder->annotation;
    const struct sampled_symbol *sampled = builder->sampled;
    const struct site *sites = builder->request->profile->stacks->sites.items;
    AUTO_FREE tally_by_site tallies = {0};

    annotation_tally_sites(builder->request, &tallies);
    for (size_t id = 0; id < tallies.count; id++) {
        const struct site *site = &sites[id];
        struct tally tally = tallies.items[id];
        uint64_t distance = site->offset - sampled->symbol.start;

        /* Skip the samples of another symbol that is nested in this one. */
        if (!tally.samples || site->module != sampled->module || distance >= sampled->symbol.size ||
            symbolizer_find(builder->symbolizer, site->module, site->offset).start !=
                sampled->symbol.start)
            continue;

        struct annotation_row *row = row_at(builder, annotation->address + distance);

        row->samples += tally.samples;
        row->weight += tally.weight;
        annotation->samples += tally.samples;
        annotation->weight += tally.weight;
    }
}

static int compare_lines(const void *left_line, const void *right_line)
{
    const struct annotation_line *left = left_line, *right = right_line;

    return COMPARE(right->weight, left->weight)
               ?: strcmp(left->file, right->file) ?: COMPARE(left->line, right->line);
}

static void add_up_lines(struct annotation *annotation)
{
    struct annotation_row *source = NULL;
    AUTO_FREE_WITH(intern_free) struct intern keys = {0};

    vec_each (row, &annotation->rows) {
        if (row->kind == ANNOTATION_SOURCE)
            source = row;
        if (row == source || !source || !row->file || !row->samples)
            continue;

        uint64_t key[] = {(uintptr_t)row->file, row->line};
        uint32_t id = intern_bytes(&keys, key, sizeof(key));

        if (id == annotation->hot_lines.count)
            vec_push(&annotation->hot_lines,
                     (struct annotation_line){row->file, row->line, source->text, 0, 0});
        annotation->hot_lines.items[id].samples += row->samples;
        annotation->hot_lines.items[id].weight += row->weight;
        source->samples += row->samples;
        source->weight += row->weight;
    }
    vec_sort(&annotation->hot_lines, compare_lines);
}

static void remark_on_code(struct annotation_builder *builder)
{
    const struct module *module = builder->sampled->module;

    if (!builder->sources.count)
        text_add_sentence(&builder->remarks,
                          "It has no source lines: build with -g, and give the unstripped or debug "
                          "file with --symbols DIR.");
    if (builder->disassembly.is_guess)
        text_add_sentence(&builder->remarks,
                          "No symbol says whether this is A32 or Thumb, so that is a guess.");
    if (builder->disassembly.may_hide_data)
        text_add_sentence(
            &builder->remarks,
            "It has no mapping symbols, so a constant may be shown as an instruction.");
    if (builder->disassembly.unknown_count)
        text_add_sentence(&builder->remarks,
                          "Instructions that the disassembler does not know are shown as .inst.");
    if (builder->files->is_unverified)
        text_add_sentence(&builder->remarks,
                          "The capture cannot confirm that %s is the file that ran.",
                          builder->files->binary->path);
    if (module_kind_is_kernel(module->kind))
        text_add_sentence(&builder->remarks,
                          "The kernel patches its code as it runs; this is the code as built.");
}

static int refuse_without_code(const struct annotation_builder *builder, struct error *err)
{
    const struct module *module = builder->sampled->module;

    if (module->kind != MODULE_FILE && module->kind != MODULE_VDSO &&
        !module_kind_is_kernel(module->kind)) {
        error_set(err, ENOENT, "its code is in no file, and a capture does not keep it");
        return error_remedy(err, "`report -g callee --no-children` shows who calls it.");
    }

    bool is_kernel = module->kind == MODULE_KERNEL;

    error_set(err, ENOENT, "%s was not found%s", is_kernel ? "the kernel's vmlinux" : module->path,
              builder->files->debug ? ", and its debug file holds no code" : "");
    vec_each (attempt, &builder->files->attempts) {
        /* kallsyms and System.map are tried too, but they could never have held the code. */
        if (attempt->refusal && !strstr(attempt->path, "kallsyms") &&
            !strstr(attempt->path, "System.map")) {
            error_set(err, ENOENT, "%s was refused: %s", attempt->path, attempt->refusal);
            break;
        }
    }
    return error_remedy(err, "Give the very build that ran, with %s.",
                        is_kernel ? "--vmlinux FILE" : "--symbols DIR or --sysroot DIR");
}

static int read_code(struct annotation_builder *builder, struct error *err)
{
    const struct symbol *symbol = &builder->sampled->symbol;
    uint64_t *address = &builder->annotation->address;

    if (!builder->files->binary || !module_files_address(builder->files, symbol->start, address))
        return refuse_without_code(builder, err);
    if (!symbol->size) {
        error_set(err, ENOENT, "nothing says where the function starts and ends");
        return error_remedy(err, "Give the unstripped %s with --symbols DIR.",
                            path_name(builder->sampled->module->path));
    }
    return disassembly_read(&builder->disassembly, builder->files, *address, symbol->size, err);
}

/* Callees may have no samples. To keep their labels distinct, add them all before using any. */
static void add_names(struct annotation_builder *builder)
{
    const struct sampled_symbol *sampled = builder->sampled;

    vec_each (line, &builder->disassembly.lines) {
        uint64_t offset = sampled->symbol.start + (line->address - builder->annotation->address);
        const struct source_frame *frame;

        if (symbolizer_source(builder->symbolizer, sampled->module, offset, DETAIL_LINES, &frame))
            label_of(builder, frame->function, frame->parameters);
        if (line->has_target)
            name_address(builder, line->target);
    }
}

static void build(struct annotation_builder *builder)
{
    struct annotation *annotation = builder->annotation;

    add_names(builder);
    add_rows(builder);
    vec_each (line, &builder->disassembly.lines) {
        if (line->has_target || line->linked_name)
            link_branch(builder, line);
    }
    add_data(builder);
    add_samples(builder);
    add_up_lines(annotation);
    remark_on_code(builder);
    if (builder->remarks.size)
        annotation->remark = arena_string(&annotation->arena, buffer_text(&builder->remarks));
}

int annotation_build(struct annotation *annotation, const struct annotation_request *request,
                     const struct sampled_symbol *sampled, struct error *err)
{
    struct symbolizer *symbolizer = request->profile->stacks->symbolizer;
    struct annotation_builder builder = {annotation, request, sampled, symbolizer,
                                         .files = symbolizer_files(symbolizer, sampled->module)};

    *annotation = (struct annotation){.module = sampled->module};
    annotation->name = label_of(&builder, sampled->symbol.name, sampled->symbol.parameters);

    int status = read_code(&builder, err);

    if (status)
        error_context(err, "cannot annotate %.200s", annotation->name);
    else
        build(&builder);
    vec_each (source, &builder.sources)
        source_file_close(&source->file);
    vec_free(&builder.sources);
    intern_free(&builder.source_paths);
    vec_free(&builder.row_of_line);
    disassembly_free(&builder.disassembly);
    buffer_free(&builder.remarks);
    buffer_free(&builder.text);
    return status;
}

void annotation_free(struct annotation *annotation)
{
    vec_free(&annotation->rows);
    vec_free(&annotation->hot_lines);
    arena_free(&annotation->arena);
}
