#include "cli/options.h"

#include <getopt.h>
#include <strings.h>

#include "base/cpu_list.h"
#include "base/number.h"
#include "base/text.h"

/* getopt_long returns FIRST_OPTION_CODE plus the index for a long option, or else the letter. */
enum {
    FIRST_OPTION_CODE = 256,
    HELP_CODE = 'h'
};

struct bound_option {
    const struct option_spec *spec;
    void *field;
};

struct option_parser {
    VEC(struct bound_option) options;
    VEC(struct option) long_options;
    struct buffer letters;
    int argc;
    char **argv;
};

static void bind_option(struct option_parser *parser, const struct option_spec *spec, void *field)
{
    int rule = spec->kind <= OPTION_IGNORED ? no_argument : required_argument;
    int code = FIRST_OPTION_CODE + (int)parser->options.count;

    if (spec->kind == OPTION_OPTIONAL)
        rule = optional_argument;
    vec_push(&parser->options, (struct bound_option){spec, field});
    vec_push(&parser->long_options, (struct option){spec->name, rule, NULL, code});
    if (spec->letter)
        buffer_print(&parser->letters, "%c%.*s", spec->letter, rule, "::");
}

static const struct bound_option *find_option(const struct option_parser *parser, int code)
{
    if (code >= FIRST_OPTION_CODE)
        return &parser->options.items[code - FIRST_OPTION_CODE];
    return vec_find(option, &parser->options, code && option->spec->letter == code);
}

/* The index of the first `length` bytes of `word` in "one|two|three", or -1. */
static int find_choice(const char *choices, const char *word, size_t length)
{
    for (int index = 0; *choices; index++) {
        size_t choice_length = strcspn(choices, "|");

        if (choice_length == length && strncasecmp(choices, word, length) == 0)
            return index;
        choices += choice_length + (choices[choice_length] == '|');
    }
    return -1;
}

static const char *next_word(const struct option_parser *parser)
{
    return optind < parser->argc ? parser->argv[optind] : "";
}

static int refuse_missing_pid(const struct option_spec *spec, struct error *err)
{
    error_usage(err, "--%s names no process or thread", spec->name);
    return error_remedy(err,
                        "If you typed $(pidof NAME), it found none: check that the program runs.");
}

static int store_pids(const struct option_parser *parser, const struct bound_option *option,
                      struct error *err)
{
    string_vec *words = option->field;
    uint64_t pid;

    if (!optarg || !*optarg || *optarg == '-')
        return refuse_missing_pid(option->spec, err);
    vec_push(words, optarg);
    for (; number_parse_u64(next_word(parser), &pid); optind++)
        vec_push(words, next_word(parser));
    return 0;
}

static const char *take_optional(const struct option_parser *parser, const struct option_spec *spec)
{
    const char *word = next_word(parser);

    if (optarg)
        return optarg;
    if (find_choice(spec->value, word, strcspn(word, ",")) < 0)
        return "";
    optind++;
    return word;
}

static int store_qualifier(const struct bound_option *option, struct error *err)
{
    const struct option_spec *above = option->spec - 1;
    const string_vec *qualified =
        (void *)((char *)option->field - option->spec->offset + above->offset);
    string_vec *qualifiers = option->field;

    if (qualifiers->count == qualified->count)
        return error_usage(err, "each --%s has to follow its own --%s", option->spec->name,
                           above->name);
    vec_extend(qualifiers, qualified->count);
    *vec_last(qualifiers) = optarg;
    return 0;
}

static int require(bool is_valid, const struct option_spec *spec, const char *wanted,
                   struct error *err)
{
    return is_valid ? 0 : error_usage(err, "--%s takes %s, not '%s'", spec->name, wanted, optarg);
}

static int store(const struct option_parser *parser, const struct bound_option *option,
                 struct error *err)
{
    const struct option_spec *spec = option->spec;
    const char *value = optarg ?: "";
    void *field = option->field;

    switch (spec->kind) {
    case OPTION_FLAG:
    case OPTION_CLEAR:
        *(bool *)field = spec->kind == OPTION_FLAG;
        break;
    case OPTION_REPEAT:
        ++*(int *)field;
        break;
    case OPTION_IGNORED:
        break;
    case OPTION_STRING:
        *(const char **)field = value;
        break;
    case OPTION_OPTIONAL:
        *(const char **)field = take_optional(parser, spec);
        break;
    case OPTION_STRINGS:
        vec_push((string_vec *)field, value);
        break;
    case OPTION_PIDS:
        return store_pids(parser, option, err);
    case OPTION_QUALIFIER:
        return store_qualifier(option, err);
    case OPTION_U64:
        return require(number_parse_u64(value, field), spec, "a whole number", err);
    case OPTION_DOUBLE:
        return require(number_parse_double(value, field), spec, "a number", err);
    case OPTION_PERCENT:
        return require(number_parse_double(value, field) && *(double *)field >= 0 &&
                           *(double *)field <= 100,
                       spec, "a number from 0 to 100", err);
    case OPTION_SIZE:
        return require(number_parse_size(value, field), spec, "a size, such as 512K or 10M", err);
    case OPTION_DURATION:
        return require(number_parse_duration(value, field), spec, "a time, such as 10, 500ms or 2m",
                       err);
    case OPTION_CPUS:
        return require(cpu_list_parse(value, field) && cpu_list_count(field), spec,
                       "a list of CPUs, such as 0,2-3", err);
    case OPTION_CHOICE:
        *(int *)field = find_choice(spec->value, value, strlen(value));
        return require(*(int *)field >= 0, spec, spec->value, err);
    }
    return 0;
}

static int refuse_missing_value(const struct option_spec *spec, struct error *err)
{
    if (spec->kind == OPTION_PIDS)
        return refuse_missing_pid(spec, err);
    return error_usage(err, "--%s needs a value: %s", spec->name, spec->value);
}

static int refuse_unknown(const struct option_parser *parser, struct error *err)
{
    const struct bound_option *option = find_option(parser, optopt);

    if (option)
        return error_usage(err, "--%s takes no value", option->spec->name);
    if (optopt)
        return error_usage(err, "unknown option -%c", optopt);

    const char *word = parser->argv[optind - 1];
    const char *name = word + strspn(word, "-");
    AUTO_FREE char *typed = memory_copy(name, strcspn(name, "="));
    struct suggestion suggestion = {.typed = typed};
    int status = error_usage(err, "unknown option --%s", typed);
    AUTO_FREE struct buffer longer = {0};

    /* getopt_long accepts a unique prefix, so a refused prefix matches several options. */
    vec_each (known, &parser->options) {
        suggestion_offer(&suggestion, known->spec->name);
        if (text_starts_with(known->spec->name, typed))
            buffer_print(&longer, "%s%s", longer.size ? " or --" : "", known->spec->name);
    }
    if (longer.size || suggestion.best)
        error_remedy(err, "Did you mean --%s?",
                     longer.size ? buffer_text(&longer) : suggestion.best);
    return status;
}

static int run_parser(struct option_parser *parser, bool *wants_help, struct error *err)
{
    const char *letters = buffer_text(&parser->letters);
    int status = 0;
    int count = 0;

    optind = 0;
    opterr = 0;
    while (!status && !*wants_help) {
        optarg = NULL;
        optopt = 0;

        int next = optind ?: 1;
        int code =
            getopt_long(parser->argc, parser->argv, letters, parser->long_options.items, NULL);

        /* musl stops at a lone "-", as it does after "--". */
        if (code == -1 && letters[0] == '-' && optind == next && optind < parser->argc) {
            optarg = parser->argv[optind++];
            code = 1;
        }
        if (code == -1)
            break;
        if (code == 1) /* An operand: collect it at the front of argv. */
            parser->argv[++count] = optarg;
        else if (code == HELP_CODE)
            *wants_help = true;
        else if (code == ':')
            status = refuse_missing_value(find_option(parser, optopt)->spec, err);
        else if (code == '?')
            status = refuse_unknown(parser, err);
        else
            status = store(parser, find_option(parser, code), err);
    }
    while (optind < parser->argc)
        parser->argv[++count] = parser->argv[optind++];
    parser->argv[count + 1] = NULL;
    return status ?: count;
}

int options_parse(const struct option_group *groups, bool stop_at_operand, int argc, char **argv,
                  void *settings, bool *wants_help, struct error *err)
{
    struct option_parser parser = {.argc = argc, .argv = argv};

    *wants_help = false;
    buffer_print(&parser.letters, "%c:%c", stop_at_operand ? '+' : '-', HELP_CODE);
    options_each (spec, group, groups)
        bind_option(&parser, spec, (char *)settings + group->offset + spec->offset);
    vec_push(&parser.long_options, (struct option){"help", no_argument, NULL, HELP_CODE});
    vec_push(&parser.long_options, (struct option){0});

    int count = run_parser(&parser, wants_help, err);

    vec_free(&parser.options);
    vec_free(&parser.long_options);
    buffer_free(&parser.letters);
    return count;
}

void *options_find_field(const struct option_group *groups, void *settings, const char *name)
{
    options_each (spec, group, groups) {
        if (strcmp(spec->name, name) == 0)
            return (char *)settings + group->offset + spec->offset;
    }
    return NULL;
}

void options_free(const struct option_group *groups, void *settings)
{
    options_each (spec, group, groups) {
        if (spec->kind == OPTION_STRINGS || spec->kind == OPTION_PIDS ||
            spec->kind == OPTION_QUALIFIER)
            vec_free((string_vec *)((char *)settings + group->offset + spec->offset));
    }
}
