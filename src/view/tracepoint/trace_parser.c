#include "view/tracepoint/trace_parser.h"

#include <ctype.h>

#include "base/text.h"

enum {
    DEPTH_LIMIT = 200,
    LOWEST_PRECEDENCE = 1,
};

struct parser {
    const struct trace_format *format;
    unsigned word_size;
    struct arena *arena;
    const char *next;
    unsigned depth;
    bool has_failed;
};

static char peek(struct parser *parser)
{
    parser->next += strspn(parser->next, " \t\n");
    return *parser->next;
}

static bool accept(struct parser *parser, const char *token)
{
    if (!peek(parser) || !text_starts_with(parser->next, token))
        return false;
    parser->next += strlen(token);
    return true;
}

/* Nothing is left to read after a failure, so every loop ends. */
static void require(struct parser *parser, bool condition)
{
    parser->has_failed |= !condition;
    if (!condition)
        parser->next = "";
}

/* "" if none comes next. */
static const char *read_word(struct parser *parser)
{
    size_t length = 0;

    peek(parser);
    while (isalnum((unsigned char)parser->next[length]) || parser->next[length] == '_')
        length++;
    parser->next += length;
    return arena_copy(parser->arena, parser->next - length, length);
}

/* `list` has a space before and after each word. */
static bool is_among(const char *word, const char *list)
{
    for (const char *found = list; *word && (found = strstr(found + 1, word));) {
        if (found[-1] == ' ' && found[strlen(word)] == ' ')
            return true;
    }
    return false;
}

static struct trace_expression *constant(struct parser *parser, struct trace_value value)
{
    struct trace_expression *node = arena_alloc(parser->arena, sizeof(*node));

    *node = (struct trace_expression){.form = FORM_CONSTANT, .value = value};
    return node;
}

/* What does not depend on the sample is worked out once, here. */
static struct trace_expression *combine(struct parser *parser, int form, struct trace_value type,
                                        struct trace_expression *operands)
{
    struct trace_expression *node = constant(parser, type);
    const struct trace_expression *whole = node;

    node->form = form;
    node->operands = operands;
    for (; operands; operands = operands->next) {
        if (operands->form != FORM_CONSTANT)
            node->height = MAX(node->height, operands->height + 1);
    }
    require(parser, node->height < DEPTH_LIMIT);
    if (node->height || form > FORM_CHOICE)
        return node;
    return constant(parser, trace_expression_take(&whole, NULL, parser->arena));
}

static struct trace_expression *operate(struct parser *parser, int operation,
                                        struct trace_expression *left,
                                        struct trace_expression *right)
{
    left->next = right;
    return combine(parser, operation, TRACE_FAULT, left);
}

/* Reads a type and its closing parenthesis, or else nothing. An unknown size is 0. */
static bool read_type(struct parser *parser, struct trace_value *type)
{
    static const char *const by_size[] = {
        " char bool u8 __u8 s8 __s8 uint8_t ", " short u16 __u16 s16 __s16 uint16_t ",
        " u32 __u32 s32 __s32 uint32_t ", " u64 __u64 s64 __s64 uint64_t loff_t ktime_t "};
    const char *start = parser->next;
    unsigned longs = 0;

    *type = (struct trace_value){.is_signed = true};
    for (const char *word; *(word = read_word(parser));) {
        bool is_known = text_ends_with(word, "_t") || is_among(word, " void const signed ");

        if (is_among(word, " struct enum union "))
            is_known = *read_word(parser);
        if (is_among(word, " int unsigned ")) {
            type->size = type->size ?: 4;
            is_known = true;
        } else if (is_among(word, " long size_t ssize_t uintptr_t ")) {
            type->size = longs++ ? 8 : (uint8_t)parser->word_size;
            is_known = true;
        }
        for (unsigned i = 0; i < COUNT_OF(by_size); i++) {
            is_known |= is_among(word, by_size[i]);
            type->size = is_among(word, by_size[i]) ? (uint8_t)(1 << i) : type->size;
        }
        type->is_signed &= word[strspn(word, "_")] != 'u' && strcmp(word, "size_t") != 0;
        if (!is_known) {
            parser->next = start;
            return false;
        }
    }

    bool has_words = parser->next != start + strspn(start, " \t\n");

    while (has_words && accept(parser, "*"))
        *type = (struct trace_value){.size = (uint8_t)parser->word_size, .number = type->size};
    if (has_words && accept(parser, ")"))
        return true;
    parser->next = start;
    return false;
}

static struct trace_value read_quoted(struct parser *parser, char quote)
{
    AUTO_FREE struct buffer text = {0};

    while (peek(parser) == quote) {
        const char *end = ++parser->next;

        while (*end && *end != quote)
            end += *end == '\\' && end[1] ? 2 : 1;
        buffer_put(&text, parser->next, (size_t)(end - parser->next));
        parser->next = end + (*end == quote);
    }

    char *kept = arena_string(parser->arena, buffer_text(&text));
    size_t length = trace_unescape(kept);

    return quote == '"' ? trace_bytes(kept, length) : trace_number((uint8_t)*kept, 4, true);
}

static struct trace_value read_number(struct parser *parser)
{
    const char *word = read_word(parser);
    char *suffix;
    uint64_t number = strtoull(word, &suffix, 0);
    unsigned size = strcasestr(suffix, "ll") || number >> 32 ? 8
                    : strpbrk(suffix, "lL")                  ? parser->word_size
                                                             : 4;
    bool fills_sign = number >> (8 * size - 1);

    if (fills_sign && *word != '0' && !strpbrk(suffix, "uU"))
        return trace_number(number, 8, true);
    return trace_number(number, size, !fills_sign && !strpbrk(suffix, "uU"));
}

static struct trace_expression *read_field(struct parser *parser)
{
    struct trace_expression *node = constant(parser, TRACE_FAULT);

    node->form = FORM_FIELD;
    node->field = trace_format_field(parser->format, read_word(parser));
    require(parser, node->field);
    return node;
}

static struct trace_expression *read_expression(struct parser *parser);

static struct trace_expression *read_list(struct parser *parser, const char *closing)
{
    struct trace_expression *first = NULL, **last = &first;

    while (!parser->has_failed && !accept(parser, closing)) {
        *last = read_expression(parser);
        last = &(*last)->next;
        require(parser, accept(parser, ",") || peek(parser) == *closing);
    }
    return first;
}

static struct trace_expression *read_call(struct parser *parser, const char *name)
{
    static const struct {
        const char *prefix;
        int form;
    } helpers[] = {{"__print_flags", FORM_FLAGS},
                   {"__print_symbolic", FORM_SYMBOLIC},
                   {"__print_hex_str", FORM_HEX_STRING},
                   {"__print_array", FORM_ARRAY}};
    struct trace_value type = {.size =
                                   text_ends_with(name, "_u64") ? 8 : (uint8_t)parser->word_size};

    if (text_starts_with(name, "__get_")) {
        struct trace_expression *field = read_field(parser);

        require(parser, accept(parser, ")"));
        if (text_ends_with(name, "mask") || text_ends_with(name, "_len"))
            return combine(parser, strstr(name, "mask") ? FORM_BITMASK : FORM_LENGTH, type, field);
        return field;
    }
    if (strcmp(name, "sizeof") == 0 && read_type(parser, &type))
        return constant(parser, type.size ? trace_number(type.size, parser->word_size, false)
                                          : TRACE_UNKNOWN);

    struct trace_expression *arguments = read_list(parser, ")");

    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        if (text_starts_with(name, helpers[i].prefix))
            return combine(parser, helpers[i].form, type, arguments);
    }
    if (strcmp(name, "__builtin_expect") == 0)
        return combine(parser, FORM_CAST, (struct trace_value){0}, arguments);
    if (strcmp(name, "__print_hex") == 0)
        return combine(parser, FORM_HEX, type, arguments);

    /* Other kernel functions cannot be run here. The fault makes the bare fields print. */
    return constant(parser,
                    text_starts_with(name, "__builtin_constant_p") ? TRACE_UNKNOWN : TRACE_FAULT);
}

/* The kernel leaves the names of these in the formats, without their values. */
static struct trace_value named_constant(const char *name)
{
    static const char *const tcp_states[] = {
        "ESTABLISHED", "SYN_SENT",   "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT",
        "CLOSE",       "CLOSE_WAIT", "LAST_ACK", "LISTEN",    "CLOSING",   "NEW_SYN_RECV"};
    static const char *const timer_modes[] = {"_REL", "_PINNED", "_SOFT", "_HARD"};
    uint64_t mode = 0;

    for (size_t i = 0; i < COUNT_OF(tcp_states); i++) {
        if (text_starts_with(name, "TCP_") && strcmp(name + strlen("TCP_"), tcp_states[i]) == 0)
            return trace_number(i + 1, 4, true);
    }
    for (size_t i = 0; i < COUNT_OF(timer_modes); i++)
        mode |= (uint64_t)(strstr(name, timer_modes[i]) != NULL) << i;
    if (text_starts_with(name, "HRTIMER_MODE_"))
        return trace_number(mode, 4, true);
    return is_among(name, " true false ") ? trace_number(*name == 't', 4, true) : TRACE_UNKNOWN;
}

static struct trace_expression *read_primary(struct parser *parser)
{
    char first = peek(parser);

    if (first == '"' || first == '\'')
        return constant(parser, read_quoted(parser, first));
    if (isdigit((unsigned char)first))
        return constant(parser, read_number(parser));
    if (accept(parser, "{"))
        return combine(parser, FORM_PAIR, TRACE_FAULT, read_list(parser, "}"));
    if (accept(parser, "REC->") || accept(parser, "(REC)->"))
        return read_field(parser);
    if (accept(parser, "(")) {
        struct trace_expression *inner = read_expression(parser);

        require(parser, accept(parser, ")"));
        return inner;
    }

    const char *name = read_word(parser);

    require(parser, *name);
    return accept(parser, "(") ? read_call(parser, name) : constant(parser, named_constant(name));
}

static struct trace_expression *read_unary(struct parser *parser)
{
    struct trace_expression *node;
    struct trace_value type;
    char first = peek(parser);
    const char *start = parser->next;

    require(parser, ++parser->depth < DEPTH_LIMIT);
    if (accept(parser, "-") || accept(parser, "~") || accept(parser, "!")) {
        node = constant(parser, trace_number(first == '~' ? UINT64_MAX : 0, 4, true));
        node = operate(parser,
                       first == '!'   ? TRACE_OPERATOR('=', '=')
                       : first == '~' ? '^'
                                      : '-',
                       node, read_unary(parser));
    } else if (accept(parser, "(") && read_type(parser, &type)) {
        node = combine(parser, FORM_CAST, type, read_unary(parser));
    } else {
        parser->next = parser->has_failed ? "" : start;
        node = read_primary(parser);
        while (accept(parser, "[")) {
            node = operate(parser, '[', node, read_expression(parser));
            require(parser, accept(parser, "]"));
        }
    }
    parser->depth--;
    return node;
}

static struct trace_expression *read_binary(struct parser *parser, unsigned least_precedence)
{
    static const struct {
        char token[3];
        uint8_t precedence;
    } operators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                     {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                     {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
    struct trace_expression *left = read_unary(parser);

    for (size_t i = 0; peek(parser) && i < COUNT_OF(operators);) {
        const char *token = operators[i].token;

        if (!text_starts_with(parser->next, token)) {
            i++;
            continue;
        }
        if (operators[i].precedence < least_precedence)
            break;
        parser->next += strlen(token);
        left = operate(parser, token[1] ? TRACE_OPERATOR(token[0], token[1]) : token[0], left,
                       read_binary(parser, operators[i].precedence + 1U));
        i = 0;
    }
    return left;
}

static struct trace_expression *read_expression(struct parser *parser)
{
    struct trace_expression *node = read_binary(parser, LOWEST_PRECEDENCE);

    if (!accept(parser, "?"))
        return node;

    /* X ?: Y evaluates X twice, so X has to be simple. */
    require(parser, ++parser->depth < DEPTH_LIMIT && (peek(parser) != ':' || !node->height));
    node->next = peek(parser) == ':' ? arena_copy(parser->arena, node, sizeof(*node))
                                     : read_expression(parser);
    require(parser, accept(parser, ":"));
    node->next->next = read_expression(parser);
    parser->depth--;
    return combine(parser, FORM_CHOICE, TRACE_FAULT, node);
}

bool trace_arguments_parse(const char *text, const struct trace_format *format, unsigned word_size,
                           struct arena *arena, const struct trace_expression **first)
{
    struct parser parser = {.format = format,
                            .word_size = word_size,
                            .arena = arena,
                            .next = arena_format(arena, "%s)", text)};

    require(&parser, accept(&parser, ",") || peek(&parser) == ')');
    *first = read_list(&parser, ")");
    return !parser.has_failed && !peek(&parser);
}
