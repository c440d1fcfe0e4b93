#include "feature/flamegraph/folded_text.h"

#include "base/number.h"
#include "base/text.h"

#define BLANKS " \t"

/* Weights are added up as doubles, and shown as 64-bit counts. */
#define MOST_WEIGHT 1e19

struct parser {
    struct flame_tree *tree;
    enum flame_side side;
    struct buffer clean;
    double total;
    size_t stacks;
    size_t stacks_with_two_numbers;
};

/* Where the last word starts, if a blank comes before it; else NULL. */
static char *last_word(char *line)
{
    for (char *end = line + strlen(line); end > line; end--) {
        if (strchr(BLANKS, end[-1]))
            return end;
    }
    return NULL;
}

static bool parse_weight(const char *word, double *weight)
{
    return word && !word[strspn(word, "0123456789.eE+-")] && number_parse_double(word, weight) &&
           *weight >= 0;
}

/* The suffixes are those that FlameGraph's stack collapsers add. */
static void push_frame(struct parser *parser, char *name)
{
    static const struct {
        const char *suffix;
        enum code_kind kind;
        unsigned marks;
    } tags[] = {
        {"_[k]", CODE_KERNEL, 0},
        {"_[j]", CODE_JIT, 0},
        {"_[w]", CODE_WAITING, 0},
        {"_[i]", CODE_PROGRAM, STEP_INLINED},
    };
    struct flame_label label = {.module = "", .kind = CODE_PROGRAM};
    unsigned marks = 0;

    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (text_ends_with(name, tags[i].suffix)) {
            name[strlen(name) - strlen(tags[i].suffix)] = '\0';
            label.kind = tags[i].kind;
            marks = tags[i].marks;
            break;
        }
    }
    parser->clean.size = 0;
    text_append(&parser->clean, name);
    label.name = buffer_text(&parser->clean);
    flame_tree_push(parser->tree, flame_tree_label(parser->tree, label), marks);
}

static int refuse_weight(const char *word, struct error *err)
{
    if (word)
        error_set(err, EINVAL, "'%.40s' is not a weight", word);
    else
        error_set(err, EINVAL, "it has no weight");
    return error_remedy(
        err, "A line is a stack, a space and a number such as 1234 or 12.5: "
             "main;parse;read 1234. Give the capture itself in place of `script` output.");
}

static int parse_line(struct parser *parser, char *line, struct error *err)
{
    char *word = last_word(line);
    double weight, other;
    bool has_weight = parse_weight(word, &weight);

    /* A thread's name may start with # too. */
    if (!*line || (*line == '#' && !(has_weight && strchr(line, ';'))))
        return 0;
    if (!has_weight)
        return refuse_weight(word, err);
    if ((parser->total += weight) > MOST_WEIGHT)
        return error_set(err, ERANGE, "the weights add up to more than %g", MOST_WEIGHT);
    *word = '\0';
    line = text_trim(line);
    parser->stacks++;
    parser->stacks_with_two_numbers += parse_weight(last_word(line), &other);
    for (size_t depth = 0; line; depth++) {
        char *name = text_trim(strsep(&line, ";"));

        if (depth == LIMIT_FOLDED_DEPTH)
            return error_set(err, E2BIG, "the stack is deeper than the limit of %s frames",
                             format_count(LIMIT_FOLDED_DEPTH).text);
        /* Some tools end each frame with the separator. */
        if (*name || line || !depth)
            push_frame(parser, name);
    }

    uint32_t node = flame_tree_end_path(parser->tree);

    parser->tree->nodes.items[node].self[parser->side].weight += weight;
    if (parser->tree->nodes.count > LIMIT_FOLDED_NODES)
        return error_set(err, E2BIG, "there are more call paths than the limit of %s",
                         format_count(LIMIT_FOLDED_NODES).text);
    return 0;
}

static int parse_lines(struct parser *parser, char *text, const char *origin, struct error *err)
{
    text += text_mark_size(text);
    for (size_t number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");

        text = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';

        int status = parse_line(parser, text_trim(line), err);

        if (status) {
            error_context(err, "%s, line %zu", origin, number);
            return status;
        }
    }
    return 0;
}

int folded_text_parse(struct flame_tree *tree, enum flame_side side, struct buffer *text,
                      const char *origin, struct error *err)
{
    struct parser parser = {.tree = tree, .side = side};

    if (strlen(buffer_text(text)) != text->size) {
        error_set(err, EINVAL, "%s is neither a capture nor folded text", origin);
        return error_remedy(err,
                            "If it is compressed, unpack it; if it is UTF-16, save it as UTF-8.");
    }

    int status = parse_lines(&parser, buffer_text(text), origin, err);

    buffer_free(&parser.clean);
    if (status)
        return status;
    if (parser.total == 0)
        return error_set(err, ENODATA, "%s has no stack with a weight", origin);
    if (parser.stacks_with_two_numbers == parser.stacks)
        warning_print("every line of %s ends in two numbers, and the first was taken as part of a "
                      "name. To compare two profiles, give one with --diff.",
                      origin);
    return 0;
}
