#include "symbols/short_name.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/demangler.h"

#define PLT_SUFFIX "@plt"

enum {
    LONGEST_WHOLE_NAME = 60,
    LONGEST_WHOLE_LIST = sizeof("<double>") - 1,

    /* A form may be this long, or this much longer than the first form. */
    LONGEST_FORM = 80,
    LEAST_ALLOWANCE = 24,
};

/* The forms, in order of preference. Below FORM_NAME_HASH a form is a set of these fields. */
enum {
    FORM_ARGUMENT = 7, /* the argument to keep, counted from 1; 0 for none, and 7 for all */
    FORM_NESTED = 8,   /* also keep the arguments of that argument */
    FORM_PARAMETERS = 16,

    FORM_NAME_HASH = 32,
    FORM_HASH,
    FORM_LONG_HASH,
    FORM_FULL,
    FORM_COUNT
};

/* 1, or the length of "->" or of an operator's name, in which an angle bracket has no pair. */
static size_t token_length(const char *at)
{
    size_t length = strlen("operator");

    if (*at != 'o' || strncmp(at, "operator", length) != 0)
        return at[0] == '-' && at[1] == '>' ? 2 : 1;

    /* In operator><int> and operator-<int>, the < opens a list. */
    return length + strspn(at + length, at[length] == '<' ? "<=>" : ">=-,");
}

static bool is_in_word(char letter)
{
    return (unsigned)(letter | 0x20) - 'a' < 26 || (unsigned)letter - '0' < 10 || letter == '_';
}

static size_t word_length(const char *at)
{
    size_t length = token_length(at);

    /* my_operator<int> is no operator. */
    if (is_in_word(at[length - 1])) {
        while (is_in_word(at[length]))
            length++;
    }
    return length;
}

/* The comma or bracket that ends the argument at `at`, or the end of the text. */
static const char *argument_end(const char *at)
{
    for (size_t depth = 0; *at && (depth || (*at != ',' && *at != '>' && *at != ')'));
         at += word_length(at)) {
        depth += *at == '<' || *at == '(';
        depth -= *at == '>' || *at == ')';
    }
    return at;
}

struct form_writer {
    struct buffer *text;
    unsigned kept;      /* as FORM_ARGUMENT */
    unsigned depth;     /* how many levels of lists may keep arguments */
    unsigned arguments; /* how many have been passed, in the outermost lists */
};

static void put_shortened(struct form_writer *writer, const char *at, const char *end,
                          unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): twice at most
static void put_arguments(struct form_writer *writer, const char *at, const char *close,
                          unsigned depth)
{
    bool follows_dots = false;

    for (const char *first = at, *end; at < close; at = end + 1) {
        bool is_kept = depth ? depth < writer->depth
                             : ++writer->arguments == writer->kept || writer->kept == FORM_ARGUMENT;

        end = argument_end(at);
        if (is_kept) {
            buffer_put(writer->text, ",", at != first);
            put_shortened(writer, at, end - (end[-1] == ' '), depth + 1);
        } else if (!follows_dots) {
            buffer_put_text(writer->text, at == first ? "..." : ", ...");
        }
        follows_dots = !is_kept;
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void put_shortened(struct form_writer *writer, const char *at, const char *end,
                          unsigned depth)
{
    while (at < end) {
        const char *next = at + word_length(at);

        /* "(anonymous namespace)" and Go's (*Type) are parts of the name itself. */
        if (*at == '<' || (*at == '(' && at[1] != '*' && !text_starts_with(at, "(anonymous"))) {
            const char *close = at;

            do
                close = argument_end(close + 1);
            while (*close == ',');
            next = MIN(close + 1, end);
            if (close < end && next - at > LONGEST_WHOLE_LIST) {
                buffer_put(writer->text, at, 1);
                put_arguments(writer, at + 1, close, depth);
                at = close;
            }
        }
        buffer_put(writer->text, at, (size_t)(next - at));
        at = next;
    }
}

static uint64_t add_to_hash(uint64_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = hash_mix(hash + (unsigned char)text[i]);
    return hash;
}

/* Replaces `text` with the form, and returns it. */
static const char *write_form(struct buffer *text, const char *name, const char *parameters,
                              unsigned form)
{
    const char *suffix = text_ends_with(name, PLT_SUFFIX) ? PLT_SUFFIX : "";
    size_t length = strlen(name) - strlen(suffix), parameters_length = strlen(parameters);
    unsigned fields = form < FORM_NAME_HASH ? form : 0, kept = fields & FORM_ARGUMENT;
    bool has_parameters = fields & FORM_PARAMETERS || form == FORM_FULL;
    struct form_writer writer = {text, has_parameters && kept != FORM_ARGUMENT ? 0 : kept,
                                 fields & FORM_NESTED ? 2 : 1, 0};

    /* Rust's <Type as Trait>::method starts with what matters. */
    size_t whole = length <= LONGEST_WHOLE_NAME || form == FORM_FULL ? length : *name == '<';

    text->size = 0;
    buffer_put(text, name, whole);
    put_shortened(&writer, name + whole, name + length, 0);
    if (has_parameters) {
        bool fits = text->size + parameters_length <= LONGEST_WHOLE_NAME || form == FORM_FULL;

        whole = fits ? parameters_length : 0;
        writer = (struct form_writer){text, kept, writer.depth, 0};
        buffer_put(text, parameters, whole);
        put_shortened(&writer, parameters + whole, parameters + parameters_length, 0);
    } else if (form >= FORM_NAME_HASH) {
        uint64_t hash = add_to_hash(add_to_hash(0, name, length), parameters,
                                    form == FORM_NAME_HASH ? 0 : parameters_length);

        buffer_print(text, "[%04" PRIx64 "]", hash >> (form == FORM_LONG_HASH ? 16 : 48));
    }
    buffer_put_text(text, suffix);
    return buffer_text(text);
}

bool short_name_has_forms(const char *name, const char *parameters)
{
    /* In a name that is neither C++'s nor Rust's, such as a JIT's, brackets hold no types. */
    return *parameters ||
           (strlen(name) > LONGEST_WHOLE_NAME && (strstr(name, "::") || text_ends_with(name, ">")));
}

/* The result is valid until the next call. */
static struct form_owner *owner_of(struct short_names *set, uint32_t form)
{
    vec_extend(&set->owners, (size_t)form + 1);
    return &set->owners.items[form];
}

/* Parameters are unknown for some inlined frames, which then stand for any overload. */
static void claim(struct form_owner *owner, struct form_owner function)
{
    owner->name = owner->name ?: function.name;
    owner->parameters = owner->parameters ?: function.parameters;
    owner->has_other_names |= owner->name != function.name;
    owner->has_other_parameters |= function.parameters && owner->parameters != function.parameters;
}

static bool is_shared(const struct form_owner *owner)
{
    return owner->has_other_names || owner->has_other_parameters;
}

static const char *text_of(const struct short_names *set, uint32_t id)
{
    return id ? intern_get(&set->texts, id - 1) : "";
}

static size_t longest_form(size_t first_length)
{
    return MAX(LONGEST_FORM, first_length + LEAST_ALLOWANCE);
}

static void claim_forms(struct short_names *set, struct form_owner function, size_t longest)
{
    AUTO_FREE struct buffer text = {0};

    set->clashes++;
    for (unsigned form = 1; form < FORM_FULL; form++) {
        write_form(&text, text_of(set, function.name), text_of(set, function.parameters), form);
        if (text.size <= longest)
            claim(owner_of(set, intern_bytes(&set->texts, text.bytes, text.size)), function);
    }
}

/* Functions can share a form only if they share their first form, so most need only that one. */
void short_names_add(struct short_names *set, const char *name, const char *parameters)
{
    if (set->wants_full || !short_name_has_forms(name, parameters))
        return;

    struct form_owner function = {.name = intern_string(&set->texts, name) + 1,
                                  .parameters =
                                      *parameters ? intern_string(&set->texts, parameters) + 1 : 0};
    AUTO_FREE struct buffer text = {0};

    if (map_put(&set->is_added, map_pair(function.name, function.parameters))->number++)
        return;

    struct form_owner *owner =
        owner_of(set, intern_string(&set->texts, write_form(&text, name, parameters, 0)));
    struct form_owner earlier = *owner;

    claim(owner, function);
    if (!is_shared(owner))
        return;
    if (!is_shared(&earlier))
        claim_forms(set, earlier, longest_form(text.size));
    claim_forms(set, function, longest_form(text.size));
}

const char *short_names_get(struct short_names *set, const char *name, const char *parameters)
{
    AUTO_FREE struct buffer text = {0};
    size_t longest = 0;

    if (!short_name_has_forms(name, parameters))
        return name;
    short_names_add(set, name, parameters);
    for (unsigned form = set->wants_full ? FORM_FULL : 0;; form++) {
        write_form(&text, name, parameters, form);
        longest = longest ?: longest_form(text.size);
        if (text.size > longest && form != FORM_FULL)
            continue;

        uint32_t id = intern_bytes(&set->texts, text.bytes, text.size);
        const struct form_owner *owner = owner_of(set, id);

        if (form == FORM_FULL || !(*parameters ? is_shared(owner) : owner->has_other_names))
            return intern_get(&set->texts, id);
    }
}

void short_names_free(struct short_names *set)
{
    intern_free(&set->texts);
    vec_free(&set->owners);
    map_free(&set->is_added);
}

static bool is_item(const char *typed, const char *form, const char *separators)
{
    size_t length = strlen(form);

    return length && strncmp(typed, form, length) == 0 &&
           strchr(separators, typed[length + strspn(typed + length, " ")]);
}

static bool has_form(const char *typed, const char *name, const char *parameters,
                     const char *separators)
{
    AUTO_FREE struct buffer text = {0};

    if (is_item(typed, name, separators))
        return true;
    if (strncmp(typed, name, strcspn(name, "<(@")) != 0 || !strpbrk(typed, "<([") ||
        !short_name_has_forms(name, parameters))
        return false;
    for (unsigned form = 0; form < FORM_COUNT; form++) {
        if (is_item(typed, write_form(&text, name, parameters, form), separators))
            return true;
    }
    return false;
}

bool short_name_matches(const char *typed, const char *name, const char *parameters)
{
    return has_form(typed, name, parameters, "");
}

bool short_name_starts_list(const char *list, const char *name, const char *parameters)
{
    return has_form(list, name, parameters, ",");
}

bool short_name_matches_symbol(const char *typed, const char *raw_name)
{
    AUTO_FREE struct buffer name = {0}, parameters = {0};

    demangle_append(&name, raw_name);
    if (strpbrk(typed, "(["))
        demangle_parameters(&parameters, raw_name, buffer_text(&name));
    return short_name_matches(typed, buffer_text(&name), buffer_text(&parameters));
}
