#include "feature/flamegraph/flame_source.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/io/memory_file.h"
#include "base/number.h"
#include "feature/flamegraph/folded_text.h"

int flame_source_open(struct flame_source *source, const char *path, struct error *err)
{
    struct stat file;

    *source = (struct flame_source){.path = path ?: CAPTURE_DEFAULT_PATH, .description = ""};
    source->is_stream = strcmp(source->path, "-") == 0 ||
                        (stat(source->path, &file) == 0 && !S_ISREG(file.st_mode));
    /* The capture reader knows the remedies for a file that cannot be opened. */
    source->is_capture =
        !source->is_stream && (access(source->path, R_OK) < 0 || capture_is_at(source->path));
    if (source->is_capture)
        return 0;

    int status = file_read(source->path, LIMIT_FOLDED_SIZE, &source->contents, err);

    source->is_capture =
        !status && capture_has_magic(source->contents.bytes, source->contents.size);
    return status;
}

void flame_source_close(struct flame_source *source)
{
    buffer_free(&source->contents);
    arena_free(&source->arena);
}

/* The capture reader takes a path, so what was read of a stream becomes standard input again. */
static int replace_standard_input(struct buffer *contents, struct error *err)
{
    int fd = memory_file_create("capture");
    int status = fd < 0 ? -errno : file_write_all(fd, contents->bytes, contents->size);

    if (!status && (lseek(fd, 0, SEEK_SET) < 0 || dup2(fd, STDIN_FILENO) < 0))
        status = -errno;
    if (fd > STDIN_FILENO)
        close(fd);
    buffer_free(contents);
    return status ? error_os(err, -status, "keep the capture in memory") : 0;
}

static void describe(struct flame_source *source, const struct replay *replay)
{
    static const char *const facts[] = {FACT_BOARD, FACT_COMMAND_LINE};
    const struct capture_totals *totals = replay_totals(replay);
    AUTO_FREE struct buffer text = {0};

    if (totals->lost)
        buffer_print(&text, " · %s lost", format_count(totals->lost).text);
    if (totals->is_truncated)
        buffer_print(&text, " · the capture ends early");
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const char *value = capture_fact(&replay->capture, facts[i]);

        if (value && *value)
            buffer_print(&text, " · %s", value);
    }
    source->description = arena_string(&source->arena, buffer_text(&text));
}

static int add_profile(struct flame_source *source, const struct flame_request *request,
                       const struct profile *profile, struct flame_tree *tree, enum flame_side side,
                       struct error *err)
{
    uint32_t index;
    int status = profile_choose_sampled_series(profile, request->event, &index, err);

    if (status)
        return status;

    const struct series *series = &profile->series.items[index];

    source->event = arena_string(&source->arena, series->name);
    source->unit = request->weighs_as_folded ? NULL : series->unit;

    AUTO_FREE uint32_t *nodes = flame_tree_add_rows(tree, profile, index);

    vec_each (row, &profile->rows) {
        struct flame_amount *self = &tree->nodes.items[nodes[row - profile->rows.items]].self[side];

        if (row->key.series != index)
            continue;
        if (request->weighs_as_folded) {
            self->weight += series->is_sampled
                                ? (double)row->samples
                                : (double)row->weight / (double)series->unit->per_folded_weight;
        } else {
            self->weight += (double)row->weight;
            self->samples += series->is_sampled ? row->samples : 0;
        }
    }
    return 0;
}

int flame_source_add(struct flame_source *source, const struct flame_request *request,
                     struct flame_tree *tree, enum flame_side side, struct error *err)
{
    const char *name = strcmp(source->path, "-") == 0 ? "standard input" : source->path;
    struct input_options options = *request->options;
    struct input input;

    if (!source->is_capture)
        return folded_text_parse(tree, side, &source->contents, name, err);

    int status = source->is_stream ? replace_standard_input(&source->contents, err) : 0;

    if (status)
        return status;
    options.replay.path = source->is_stream ? "-" : source->path;

    /* Folded text does not tell overloads apart. */
    status = input_load(&input, request->program, &options,
                        request->weighs_as_folded ? INPUT_FOR_MACHINES : 0, err);
    if (!status) {
        describe(source, &input.replay);
        if ((status = add_profile(source, request, &input.profile, tree, side, err)))
            error_context(err, "%s", name);
    }
    input_close(&input);
    return status;
}
