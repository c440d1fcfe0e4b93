#include "count/import/perch_json.h"

#include <cjson/cJSON.h>
#include <math.h>

struct result_reader {
    struct stat_result *result;
    struct error *err;
    int status;
};

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

static const char *text_at(struct result_reader *reader, const cJSON *object, const char *key,
                           const char *otherwise)
{
    const char *text = cJSON_GetStringValue(member(object, key));

    return text ? arena_string(&reader->result->arena, text) : otherwise;
}

static double number_of(const cJSON *item, double otherwise)
{
    return cJSON_IsNumber(item) && isfinite(item->valuedouble) ? item->valuedouble : otherwise;
}

static double number_at(const cJSON *object, const char *key, double otherwise)
{
    return number_of(member(object, key), otherwise);
}

static uint32_t count_at(const cJSON *object, const char *key, uint32_t otherwise)
{
    double number = number_at(object, key, -1);

    return number >= 0 && number <= UINT32_MAX ? (uint32_t)number : otherwise;
}

static void read_texts(struct result_reader *reader, const cJSON *list, string_vec *texts)
{
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next) {
        if (cJSON_IsString(item))
            vec_push(texts, arena_string(&reader->result->arena, item->valuestring));
    }
}

static void read_repeats(struct result_reader *reader, const cJSON *list, struct figure *figure)
{
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next) {
        if (isnan(*vec_push(&figure->repeats, number_of(item, NAN))))
            reader->status =
                error_set(reader->err, EINVAL, "a repeat of %s is not a number", figure->name);
    }
}

static enum figure_status read_status(const cJSON *entry, bool has_value)
{
    const char *name = cJSON_GetStringValue(member(entry, "status"));

    for (enum figure_status status = 0; name && status <= FIGURE_UNSUPPORTED; status++) {
        if (strcmp(name, figure_status_name(status)) == 0 &&
            (has_value || status > FIGURE_ESTIMATED))
            return status;
    }
    return has_value ? FIGURE_COUNTED : FIGURE_NOT_COUNTED;
}

static struct rating read_rating(struct result_reader *reader, const cJSON *entry)
{
    const char *name = cJSON_GetStringValue(member(entry, "level"));
    struct rating rating = {.word = text_at(reader, entry, "rating", NULL)};

    for (enum rating_level level = RATING_GOOD; name && level <= RATING_SEVERE; level++) {
        if (strcmp(name, rating_level_name(level)) == 0)
            rating.level = level;
    }
    return rating;
}

static struct figure read_figure(struct result_reader *reader, const cJSON *entry)
{
    const cJSON *value = member(entry, "value");
    struct figure figure = {
        .name = arena_string(&reader->result->arena, entry->string),
        .unit = text_at(reader, entry, "unit", ""),
        .title = text_at(reader, entry, "title", NULL),
        .note = text_at(reader, entry, "note", NULL),
        .value = number_of(value, NAN),
        .share = number_at(entry, "share", 1),
        .stated_spread = number_at(entry, "spread", 0),
        .has_stated_spread = number_at(entry, "spread", -1) >= 0,
        .is_user_only = cJSON_IsTrue(member(entry, "user_only")),
        .rating = read_rating(reader, entry),
    };

    if (strcmp(figure.unit, FIGURE_FRACTION_UNIT) == 0)
        figure.unit = "%";
    if (isnan(figure.value) && !cJSON_IsNull(value))
        reader->status =
            error_set(reader->err, EINVAL, "the value of %s is not a number or null", figure.name);
    figure.status = read_status(entry, !isnan(figure.value));
    if (figure_has_value(&figure))
        read_repeats(reader, member(entry, "repeats"), &figure);
    else
        figure_set_missing(&figure, figure.status,
                           text_at(reader, entry, "reason", "no reason is given"));
    return figure;
}

static void read_figure_set(struct result_reader *reader, const cJSON *object, figure_vec *figures)
{
    for (const cJSON *entry = cJSON_IsObject(object) ? object->child : NULL;
         entry && !reader->status; entry = entry->next) {
        if (figures->count == FIGURE_LIMIT)
            reader->status = error_set(reader->err, EFBIG, "it has more than the limit of %d %s",
                                       FIGURE_LIMIT, object->string);
        else
            vec_push(figures, read_figure(reader, entry));
    }
}

static void read_figures(struct result_reader *reader, const cJSON *object, struct figures *figures)
{
    read_figure_set(reader, member(object, "events"), &figures->events);
    read_figure_set(reader, member(object, "metrics"), &figures->metrics);
}

static bool has_same_names(const figure_vec *left, const figure_vec *right)
{
    bool is_same = left->count == right->count;

    for (size_t i = 0; is_same && i < left->count; i++)
        is_same = strcmp(left->items[i].name, right->items[i].name) == 0;
    return is_same;
}

static void read_parts(struct result_reader *reader, const cJSON *object, enum part_kind kind)
{
    struct stat_result *result = reader->result;

    for (const cJSON *entry = cJSON_IsObject(object) ? object->child : NULL;
         entry && !reader->status; entry = entry->next) {
        struct result_part *part = vec_push(
            &result->parts, (struct result_part){
                                .kind = kind, .name = arena_string(&result->arena, entry->string)});

        read_figures(reader, entry, &part->figures);
        if (!reader->status && (!has_same_names(&part->figures.events, &result->total.events) ||
                                !has_same_names(&part->figures.metrics, &result->total.metrics)))
            reader->status = error_set(
                reader->err, EINVAL, "%s does not have the same figures as the total", part->name);
    }
}

static void read_time(struct result_reader *reader, const cJSON *root, struct figure *time)
{
    const cJSON *item = member(root, time->name);
    double seconds = number_of(item, NAN);

    if (!isnan(seconds)) {
        figure_set_value(time, seconds, 1);
        read_repeats(reader, member(member(root, "repeats"), time->name), time);
    } else if (item && !cJSON_IsNull(item)) {
        reader->status = error_set(reader->err, EINVAL, "%s is not a number or null", time->name);
    }
}

static void read_board(struct result_reader *reader, const cJSON *board)
{
    struct stat_result *result = reader->result;
    const cJSON *list = member(board, "clusters");

    result->model = text_at(reader, board, "model", "");
    result->kernel = text_at(reader, board, "kernel", "");
    result->cpu_count = count_at(board, "cpu_count", 0);
    result->throttling = text_at(reader, board, "throttling", NULL);
    result->celsius = number_at(board, "celsius", NAN);
    for (const cJSON *item = cJSON_IsArray(list) ? list->child : NULL; item; item = item->next) {
        struct result_cluster cluster = {
            .name = text_at(reader, item, "name", ""),
            .core = text_at(reader, item, "core", ""),
            .cpus = text_at(reader, item, "cpus", ""),
            .cpu_count = count_at(item, "cpu_count", 0),
            .frequency = {number_at(item, "lowest_mhz", 0), number_at(item, "highest_mhz", 0),
                          number_at(item, "top_mhz", 0), text_at(reader, item, "governor", NULL)},
        };

        for (size_t i = 0; i < BOARD_CACHE_COUNT; i++)
            cluster.caches[i] = count_at(item, result_cache_keys[i], 0);
        vec_push(&result->clusters, cluster);
    }
}

static void read_verdict(struct result_reader *reader, const cJSON *object)
{
    struct verdict *verdict = &reader->result->verdict;

    verdict->bound = text_at(reader, object, "bound", "unknown");
    verdict->summary = text_at(reader, object, "summary", NULL);
    verdict->advice = text_at(reader, object, "advice", NULL);
    verdict->command = text_at(reader, object, "command", NULL);
    read_texts(reader, member(object, "evidence"), &verdict->evidence);
}

static int read_document(struct stat_result *result, const cJSON *root, struct error *err)
{
    struct result_reader reader = {.result = result, .err = err};
    uint32_t schema = count_at(root, "schema", 0);

    if (!schema || !cJSON_IsObject(member(root, "events")) ||
        !cJSON_IsObject(member(root, "metrics")))
        return error_set(err, EINVAL, "it is JSON, but not a result of perch stat");
    if (schema > STAT_RESULT_SCHEMA) {
        error_set(err, EINVAL, "it has schema %u, and this perch reads up to %d", schema,
                  STAT_RESULT_SCHEMA);
        return error_remedy(err, "Use a newer perch.");
    }
    result->target = text_at(&reader, root, "target", "");
    result->command = text_at(&reader, root, "command", "");
    result->exit_status = (int)(count_at(root, "exit_status", 0) & 0xff);
    result->runs = count_at(root, "runs", 1);
    read_board(&reader, member(root, "board"));
    read_time(&reader, root, &result->elapsed);
    read_time(&reader, root, &result->user);
    read_time(&reader, root, &result->system);
    result->kernel_share = number_at(root, "kernel_share", 0);
    read_figures(&reader, root, &result->total);
    for (enum part_kind kind = 0; kind < PART_KIND_COUNT; kind++)
        read_parts(&reader, member(root, result_part_keys[kind]), kind);
    read_texts(&reader, member(root, "notes"), &result->notes);
    read_texts(&reader, member(root, "warnings"), &result->warnings);
    read_verdict(&reader, member(root, "verdict"));
    return reader.status;
}

int stat_result_from_json(struct stat_result *result, const char *text, const char *document,
                          struct error *err)
{
    const char *end = document;
    cJSON *root = cJSON_ParseWithOpts(document, &end, false);
    /* A prompt may follow it, but not another document, nor a piece of one. */
    const char *fault = !root ? end
                        : strchr("{}[],\"", end[strspn(end, " \t\r\n")] ?: ' ')
                            ? end + strspn(end, " \t\r\n")
                            : strstr(end, "\"schema\"");
    size_t line = 1;

    for (; fault && text < fault && *text; text++)
        line += *text == '\n';

    int status = root && !fault
                     ? read_document(result, root, err)
                     : error_set(err, EINVAL, "it is not one JSON document: see line %zu", line);

    cJSON_Delete(root);
    return status;
}
