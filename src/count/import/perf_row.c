#include "count/import/perf_row.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "base/text.h"
#include "base/vec.h"
#include "count/import/local_number.h"

enum {
    WORD_LIMIT = 32
};

struct words {
    char *items[WORD_LIMIT];
    int count;
};

static bool is_like(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

static bool is_number(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.,'eE+ ")];
}

static bool is_name(const char *text)
{
    return isalpha((unsigned char)*text) && !strchr(text, ' ');
}

static bool is_digits(const char *text, size_t least, size_t most)
{
    size_t count = strspn(text, "0123456789");

    return !text[count] && count >= least && count <= most;
}

/* Of the number at the start of `text`, or NAN. */
static double decimal_at(const char *text)
{
    AUTO_FREE char *copy = memory_copy(text, strspn(text, "0123456789.,"));
    double value;

    return local_number_read(copy, NUMBER_DECIMAL, &(struct number_style){0}, &value) ? NAN : value;
}

static struct perf_row blank_row(enum perf_form form)
{
    return (struct perf_row){.form = form,
                             .unit = "",
                             .place = "",
                             .interval_s = NAN,
                             .share = 1,
                             .spread = NAN,
                             .cpus_utilized = NAN};
}

/* Takes whatever starts as a number does, so that a damaged one is reported and not skipped. */
static bool set_value(struct perf_row *row, const char *text)
{
    if (is_like(text, "<not?counted>"))
        row->status = FIGURE_NOT_COUNTED;
    else if (is_like(text, "<not?supported>"))
        row->status = FIGURE_UNSUPPORTED;
    else if (isdigit((unsigned char)*text) && !strchr(text, ':'))
        row->number = text;
    else
        return false;
    return true;
}

static void set_share(struct perf_row *row, double percent)
{
    if (percent >= 0 && percent < 100)
        row->share = percent / 100;
}

/* What -I, -A, --per-core and --per-thread put before the value. */
static void read_leading_words(struct perf_row *row, char *const *words, int count)
{
    for (int i = 0; i < count; i++) {
        const char *word = words[i], *fraction = strpbrk(word, ".,"), *hyphen = strrchr(word, '-');

        if (is_number(word) && fraction && is_digits(fraction + 1, 9, 9))
            row->interval_s = decimal_at(word);
        else if (is_like(word, "CPU[0-9]*") || is_like(word, "[SN][0-9]*") ||
                 (hyphen && !isdigit((unsigned char)*word) && is_digits(hyphen + 1, 1, 7)))
            row->place = word;
        else
            for (; *word; word++)
                row->has_words_before |= isalpha((unsigned char)*word) != 0;
    }
}

/* Reads ( +- 1.2% ), (50.0%), [50.0%] and (scaled from 50.0%), and returns where they start. */
static char *read_brackets(struct perf_row *row, char *line)
{
    char *end = line + strlen(line);

    for (char *open = end; open-- > line;) {
        if (!strchr("([", *open))
            continue;

        char *digits = open + strcspn(open, "0123456789)]");
        size_t length = strspn(digits, "0123456789., ");
        bool is_percent = length && digits[length] == '%';

        if (!is_percent && !is_like(open, "(msec)*"))
            break;
        if (!is_percent)
            row->unit = "msec";
        else if (memchr(open, '+', (size_t)(digits - open)))
            row->spread = decimal_at(digits) / 100;
        else
            set_share(row, decimal_at(digits));
        end = open;
    }
    return end;
}

/* "1 234 567" is one word, and so is "<not counted>". */
static void split_words(char *line, struct words *words)
{
    bool may_go_on = false;

    for (char *word = line; *(word += strspn(word, " \t")) && words->count < WORD_LIMIT;) {
        size_t length = strcspn(word, " \t"), digits = strspn(word, "0123456789");
        char *last = words->count ? words->items[words->count - 1] : NULL;
        bool is_next = last && last + strlen(last) + 1 == word;
        bool is_group =
            may_go_on && is_next && digits == 3 && (length == 3 || strchr(".,", word[3]));

        if (is_group || (is_next && is_like(last, "<not")))
            word[-1] = ' ';
        else
            words->items[words->count++] = word;
        may_go_on = digits == length && length <= 3;
        word += length;
        if (*word)
            *word++ = '\0';
    }
}

static bool read_time(struct perf_row *row, const struct words *words)
{
    for (int i = 1; i + 1 < words->count; i++) {
        const char *kind = words->items[i + 1];
        int value = i >= 3 && strcmp(words->items[i - 2], "+-") == 0 ? i - 3 : i - 1;

        row->name = is_like(kind, "time")   ? PERF_ELAPSED
                    : is_like(kind, "user") ? PERF_USER
                    : is_like(kind, "sys")  ? PERF_SYSTEM
                                            : NULL;
        if (row->name && is_like(words->items[i], "seconds") &&
            set_value(row, words->items[value])) {
            row->unit = "seconds";
            read_leading_words(row, words->items, value);
            return true;
        }
    }
    return false;
}

static bool is_unit(const char *word)
{
    static const char *const units[] = {"msec", "ns", "Joules", "[KMG]iB", "[KMG]B", "Bytes"};

    return array_find(unit, units, is_like(word, *unit));
}

/* [TIME] [PLACE [CPUS]] VALUE [UNIT] NAME [CGROUP] [# METRIC] [(SPREAD)] [(SHARE)] */
bool perf_row_from_text(struct perf_row *row, const char *line, struct arena *arena)
{
    char *text = arena_format(arena, " %s", line);
    struct words words = {0};

    *row = blank_row(PERF_FORM_TEXT);
    *read_brackets(row, text) = '\0';

    char *comment = strstr(text, " #") ?: strstr(text, "\t#");

    if (comment && strcasestr(comment, "CPUs"))
        row->cpus_utilized = decimal_at(comment + strspn(comment, " \t#"));
    /* After perf's own remark come those that people add. */
    for (const char *const *start = (const char *[]){" #", "\t#", " <-", " <=", " //", " (", NULL};
         *start; start++) {
        char *remark = strstr(text + strspn(text, " \t/"), *start);

        if (remark)
            *remark = '\0';
    }
    split_words(text, &words);
    if (read_time(row, &words))
        return true;
    for (int name = words.count - 1; name > 0 && name >= words.count - 2; name--) {
        int value = name - 1 - (name > 1 && is_unit(words.items[name - 1]));

        if (!is_name(words.items[name]) || !set_value(row, words.items[value]))
            continue;
        row->name = words.items[name];
        row->unit = value + 1 < name ? words.items[value + 1] : row->unit;
        row->has_word_after = name < words.count - 1;
        read_leading_words(row, words.items, value);
        return true;
    }
    return false;
}

/* perf quotes nothing, so the commas of cpu/event=1,umask=2/ stay. Spreadsheets do quote. */
static void split_fields(char *line, char separator, struct words *fields)
{
    for (char *field = line; field && fields->count < WORD_LIMIT;) {
        char *start = field + strspn(field, separator == ' ' ? "" : " ");
        char *slash = start + strcspn(start, (char[]){'/', separator, '\0'});
        bool has_terms = *slash == '/' && isalpha((unsigned char)*start) && strchr(slash, '=');
        char *close = *start == '"'   ? strchr(start + 1, '"')
                      : *start == '<' ? strchr(start, '>')
                      : has_terms     ? strchr(slash + 1, '/')
                                      : NULL;
        char *colon = start + strcspn(start, ":");

        /* With -x: the modifiers of cycles:u look like a column. */
        if (separator == ':' && isalpha((unsigned char)*start) && *colon && colon[1] != ':' &&
            colon[1 + strspn(colon + 1, "ukh")] == ':')
            close = colon + 1;
        field = strchr(close ?: start, separator);
        if (field)
            *field++ = '\0';
        if (close && *start == '"') {
            *close = '\0';
            start++;
        }
        fields->items[fields->count++] = text_trim(start);
    }
}

/* With a comma for a separator and a decimal mark too, 100,00 has become two fields. */
static void rejoin_decimals(struct words *fields, struct arena *arena)
{
    for (int i = 1; i < fields->count; i++) {
        const char *whole = fields->items[i - 1], *part = fields->items[i];
        const char *next = i + 1 < fields->count ? fields->items[i + 1] : "";
        bool is_fraction =
            is_like(part, "[0-9][0-9]%") || (i == 1 && is_digits(part, 9, 9)) ||
            (is_digits(part, 2, 6) && (is_like(next, "msec") || is_like(next, "CPUs *"))) ||
            (is_digits(part, 2, 2) && is_digits(whole, 1, 3) && i > 4 &&
             is_digits(fields->items[i - 2], 1, 20));

        if (!is_fraction || !is_digits(whole, 1, 20))
            continue;
        fields->items[i - 1] = arena_format(arena, "%s,%s", whole, part);
        vec_remove(fields, i);
    }
}

/* [CGROUP] [SPREAD%] RUNNING_NS SHARE [METRIC UNIT] */
static void read_trailing_fields(struct perf_row *row, char *const *fields, int count)
{
    int numbers = 0;

    for (int i = 0; i < count; i++) {
        if (is_like(fields[i], "[0-9]*%"))
            row->spread = decimal_at(fields[i]) / 100;
        else if (is_number(fields[i]) && ++numbers == 2)
            set_share(row, decimal_at(fields[i]));
        else if (i && is_like(fields[i], "CPUs utilized"))
            row->cpus_utilized = decimal_at(fields[i - 1]);
    }
    row->has_running_time = numbers >= 2;
}

/* [TIME] [PLACE [CPUS]] VALUE UNIT NAME ...; before Linux 3.14 there is no unit. */
static bool read_fields(struct perf_row *row, const struct words *fields)
{
    for (int name = 1; name < fields->count; name++) {
        const char *unit = fields->items[name - 1];
        int value = name - 1 - (!*unit || is_unit(unit));

        *row = blank_row(PERF_FORM_SEPARATED);
        read_leading_words(row, &fields->items[name], 1);
        if (value < 0 || !is_name(fields->items[name]) || is_unit(fields->items[name]) ||
            *row->place)
            continue;
        row->has_words_before = false;
        row->name = fields->items[name];
        row->unit = value + 1 < name ? unit : "";
        read_leading_words(row, fields->items, value);
        read_trailing_fields(row, fields->items + name + 1, fields->count - name - 1);
        /* With every other column in place, a damaged value is reported and not skipped. */
        if (row->has_running_time && value + 1 < name) {
            row->number = set_value(row, fields->items[value]) ? row->number : fields->items[value];
            return !row->has_words_before;
        }
        if ((is_number(fields->items[value]) || *fields->items[value] == '<') && value < 3 &&
            (!value || *fields->items[value - 1] || value == 1) && !is_like(row->name, "summary"))
            return set_value(row, fields->items[value]) && !row->has_words_before;
    }
    return false;
}

bool perf_row_from_fields(struct perf_row *row, const char *line, struct arena *arena)
{
    for (const char *separator = ";\t|,: "; *separator; separator++) {
        struct words fields = {0};

        if (!strchr(line, *separator))
            continue;
        split_fields(arena_string(arena, line), *separator, &fields);
        if (*separator == ',' && (!strchr(line, '.') || strcasestr(line, ",100,00")))
            rejoin_decimals(&fields, arena);
        /* Sentences and text have these two as well, so every column has to be there. */
        if (read_fields(row, &fields) &&
            (!strchr(": ", *separator) || (row->has_running_time && !strchr(line, '#') &&
                                           (!row->number || is_number(row->number)))))
            return true;
    }
    return false;
}

static const char *text_at(const cJSON *object, const char *key, struct arena *arena)
{
    const cJSON *item = cJSON_GetObjectItem(object, key);

    if (cJSON_IsNumber(item))
        return arena_format(arena, "%.9f", item->valuedouble);
    return arena_string(arena, cJSON_GetStringValue(item) ?: "");
}

bool perf_row_from_json(struct perf_row *row, const cJSON *object, struct arena *arena)
{
    static const char *const places[] = {"cpu", "core",   "cache", "cluster",
                                         "die", "socket", "node",  "thread"};

    *row = blank_row(PERF_FORM_JSON);
    row->has_running_time = true;
    row->name = text_at(object, "event", arena);
    row->unit = text_at(object, "unit", arena);
    row->interval_s = decimal_at(text_at(object, "interval", arena));
    row->spread = decimal_at(text_at(object, "variance", arena)) / 100;
    set_share(row, decimal_at(text_at(object, "pcnt-running", arena)));
    if (is_like(text_at(object, "metric-unit", arena), "CPUs utilized"))
        row->cpus_utilized = decimal_at(text_at(object, "metric-value", arena));
    for (size_t i = 0; i < COUNT_OF(places) && !*row->place; i++) {
        const char *place = text_at(object, places[i], arena);

        row->place = *place && i == 0 ? arena_format(arena, "CPU%s", place) : place;
    }
    return *row->name && set_value(row, text_at(object, "counter-value", arena));
}
