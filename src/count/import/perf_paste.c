#include "count/import/perf_paste.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

#define HEADING "Performance counter stats for "
#define JSON_VALUE_KEY "\"counter-value\""

enum {
    LINE_LIMIT = 4096
};

struct scanner {
    struct perf_paste *paste;
    size_t line;
    bool has_headings; /* then only what stands under one counts */
    bool is_under_heading;
    bool has_prefix;   /* the heading had words before it, as in a log */
    bool is_commented; /* and a # among them */
    bool has_ended;    /* the run's elapsed time has been seen */
};

/* Leaves plain spaces, quotes and newlines, and no colour codes. */
static void make_plain(char *text)
{
    static const struct change {
        const char *from, *to;
    } changes[] = {{"\r\n", "\n"},  {"\r", "\n"},    {"\u00a0", " "},
                   {"\u202f", " "}, {"\u2009", " "}, {"\u2018", "'"},
                   {"\u2019", "'"}, {"\ufeff", ""},  {"`", " "}};
    char *end = text;

    while (*text) {
        bool is_plain = isalnum((unsigned char)*text) || *text == ' ';
        const struct change *change =
            is_plain ? NULL : array_find(each, changes, text_starts_with(text, each->from));

        if (text_starts_with(text, "\033[")) {
            text += 2 + strspn(text + 2, "0123456789;?");
            text += *text != '\0';
        } else if (change) {
            text += strlen(change->from);
            end = mempcpy(end, change->to, strlen(change->to));
        } else {
            *end++ = *text++;
        }
    }
    *end = '\0';
}

static struct perf_run *start_run(struct scanner *scanner)
{
    struct perf_paste *paste = scanner->paste;

    if (paste->runs.count && !vec_last(&paste->runs)->rows.count)
        paste->runs.count--;
    scanner->has_ended = false;
    return vec_push(&paste->runs, (struct perf_run){.line = scanner->line, .target = ""});
}

/* Performance counter stats for './app 3' (5 runs): */
static void read_heading(struct scanner *scanner, const char *line, char *heading)
{
    struct perf_run *run = start_run(scanner);
    char *target = heading + strlen(HEADING), *end = strrchr(target, '\'');

    scanner->is_under_heading = true;
    scanner->is_commented = memchr(line, '#', (size_t)(heading - line));
    for (scanner->has_prefix = false; line < heading; line++)
        scanner->has_prefix |= isalpha((unsigned char)*line) != 0;
    if (!end || end == target)
        return;
    if (text_starts_with(end, "' ("))
        run->repeats = strtoul(end + strlen("' ("), NULL, 10);
    run->target = arena_copy(&scanner->paste->arena, target + (*target == '\''),
                             (size_t)(end - target) + (*target == '\'' ? -1 : 1));
}

static void add_row(struct scanner *scanner, struct perf_row *row)
{
    bool is_time = strcmp(row->unit, "seconds") == 0;

    if (!is_time && scanner->has_ended) {
        if (scanner->has_headings)
            return;
        start_run(scanner);
    }
    scanner->has_ended |= is_time;
    row->line = scanner->line;
    vec_push(&vec_last(&scanner->paste->runs)->rows, *row);
}

static void read_line(struct scanner *scanner, char *line)
{
    struct arena *arena = &scanner->paste->arena;
    char *heading = strcasestr(line, HEADING);
    struct perf_row row;

    if (heading) {
        read_heading(scanner, line, heading);
    } else if (strlen(line) > LINE_LIMIT) {
        return;
    } else if (scanner->has_headings) {
        line += scanner->is_commented && strchr(line, '#') ? strcspn(line, "#") + 1 : 0;
        if (scanner->is_under_heading && perf_row_from_text(&row, line, arena) &&
            (!row.has_words_before || scanner->has_prefix || *row.place))
            add_row(scanner, &row);
    } else if (strcasestr(line, "# started on ")) {
        start_run(scanner);
    } else if (perf_row_from_fields(&row, line + strspn(line, "> "), arena) ||
               (perf_row_from_text(&row, line, arena) && !row.has_words_before &&
                !row.has_word_after)) {
        add_row(scanner, &row);
    }
}

/* An object may stand anywhere, and span lines once it has been through a formatter. */
static int read_objects(struct scanner *scanner, const char *text, struct error *err)
{
    const char *end = text + strlen(text);

    for (const char *key; (key = strstr(text, JSON_VALUE_KEY));) {
        const char *start = memrchr(text, '{', (size_t)(key - text)), *rest = key;
        cJSON *object =
            start ? cJSON_ParseWithLengthOpts(start, (size_t)(end - start), &rest, false) : NULL;
        struct perf_row row;

        if (memmem(text, (size_t)(key - text), "# started on ", strlen("# started on ")))
            start_run(scanner);
        for (; text < key; text++)
            scanner->line += *text == '\n';
        if (object && perf_row_from_json(&row, object, &scanner->paste->arena))
            add_row(scanner, &row);
        cJSON_Delete(object);
        if (!object || rest <= key) {
            error_set(err, EINVAL, "line %zu is from perf stat -j, but is not valid JSON",
                      scanner->line);
            return error_remedy(err, "Copy the whole line. Where numbers have decimal commas, run "
                                     "perf with LC_ALL=C.");
        }
        text = key + 1;
    }
    return 0;
}

/* Among perf's separated columns, a line that looks like its text is the program's own output. */
static void keep_one_form(struct perf_paste *paste)
{
    bool has_text = false, has_columns = false;
    size_t kept_runs = 0;

    vec_each (run, &paste->runs) {
        has_text |= vec_any(row, &run->rows, row->form == PERF_FORM_TEXT);
        has_columns |= vec_any(row, &run->rows, row->has_running_time);
    }
    vec_each (run, &paste->runs) {
        size_t kept = 0;

        vec_each (row, &run->rows) {
            if ((row->form == PERF_FORM_TEXT) == (has_text && !has_columns))
                run->rows.items[kept++] = *row;
        }
        run->rows.count = kept;
        if (kept)
            paste->runs.items[kept_runs++] = *run;
        else
            vec_free(&run->rows);
    }
    paste->runs.count = kept_runs;
}

static size_t interval_size(const struct perf_run *run, size_t first, int step)
{
    size_t count = 0;

    for (size_t i = first;
         i < run->rows.count && run->rows.items[i].interval_s == run->rows.items[first].interval_s;
         i += (size_t)step)
        count++;
    return count;
}

/* A paste may start or end within an interval, and ratios would then be of unequal times. */
static void drop_partial_intervals(struct perf_run *run)
{
    size_t end = run->rows.count;

    while (end && isnan(run->rows.items[end - 1].interval_s))
        end--;

    size_t head = interval_size(run, 0, 1), tail = end ? interval_size(run, end - 1, -1) : 0;
    const char *place = run->rows.items[0].place;

    /* Threads that counted nothing have no row. */
    if (!head || head + tail > end || (*place && !text_starts_with(place, "CPU") && *place != 'S'))
        return;
    if (tail < interval_size(run, end - tail - 1, -1))
        run->rows.count = end - tail;
    if (head < interval_size(run, head, 1)) {
        run->rows.count -= head;
        memmove(run->rows.items, run->rows.items + head,
                run->rows.count * sizeof(*run->rows.items));
    }
}

int perf_paste_read(struct perf_paste *paste, char *text, struct error *err)
{
    struct scanner scanner = {.paste = paste, .line = 1};
    int status = 0;

    *paste = (struct perf_paste){0};
    make_plain(text);
    scanner.has_headings = strcasestr(text, HEADING);
    start_run(&scanner);
    if (!scanner.has_headings && strstr(text, JSON_VALUE_KEY))
        status = read_objects(&scanner, text, err);
    else
        for (; text; scanner.line++)
            read_line(&scanner, strsep(&text, "\n"));
    keep_one_form(paste);
    vec_each (run, &paste->runs)
        drop_partial_intervals(run);
    return status;
}

void perf_paste_free(struct perf_paste *paste)
{
    vec_each (run, &paste->runs)
        vec_free(&run->rows);
    vec_free(&paste->runs);
    arena_free(&paste->arena);
}

bool perf_target_is_system_wide(const char *target)
{
    return strcmp(target, PERF_WHOLE_SYSTEM) == 0 || text_starts_with(target, "CPU(s) ");
}
