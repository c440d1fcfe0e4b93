#include "feature/check/suppressions.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/timing/caller.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t\f"
#define RULE_FORM "A line is a kind and patterns, such as: leak function=cache_* module=libz.so*"

/* Cuts off the next word, which ends at a blank or at one of `ends`. */
static char *take_word(struct arena *arena, const char **rest, const char *ends)
{
    size_t length = MIN(strcspn(*rest, BLANKS), strcspn(*rest, ends));
    char *word = arena_copy(arena, *rest, length);

    *rest += length + strspn(*rest + length, BLANKS);
    return word;
}

static int check_kind(const char *glob, struct error *err)
{
    struct suggestion suggestion = {.typed = glob};

    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        if (fnmatch(glob, finding_kind_name(kind), 0) == 0)
            return 0;
        suggestion_offer(&suggestion, finding_kind_name(kind));
    }
    error_set(err, EINVAL, "'%s' is not a kind of finding", glob);
    return suggestion.best ? error_remedy(err, "Did you mean %s?", suggestion.best)
                           : error_remedy(err, RULE_FORM);
}

/* Returns NULL, or what is wrong with the pattern. */
static const char *take_pattern(struct arena *arena, const char **rest,
                                struct frame_pattern *pattern)
{
    const char *key = text_lower(take_word(arena, rest, "=:"));

    pattern->is_module = strcmp(key, "module") == 0;
    if ((!pattern->is_module && strcmp(key, "function") != 0) || !**rest || !strchr("=:", **rest))
        return "does not start with function= or module=";
    *rest += 1 + strspn(*rest + 1, BLANKS);
    if (**rest == '"' || **rest == '\'') {
        const char *end = strchr(*rest + 1, **rest);

        if (!end)
            return "lacks its closing quote";
        pattern->glob = arena_copy(arena, *rest + 1, (size_t)(end - *rest - 1));
        *rest = end + 1 + strspn(end + 1, BLANKS);
    } else {
        pattern->glob = take_word(arena, rest, "#");
    }

    /* U+2018 to U+201F, from a word processor. They would match nothing. */
    if (text_starts_with(pattern->glob, "\xe2\x80"))
        return "has a curly quote, where a plain one is needed";
    return *pattern->glob ? NULL : "lacks its pattern";
}

static int parse_line(struct suppressions *all, const char *rest, struct error *err)
{
    rest += text_mark_size(rest);
    rest += strspn(rest, BLANKS);
    if (!*rest || *rest == '#')
        return 0;

    struct suppression *rule = vec_push(
        &all->rules, (struct suppression){.kind = text_lower(take_word(&all->arena, &rest, "#"))});
    int status = check_kind(rule->kind, err);

    while (!status && *rest && *rest != '#') {
        const char *start = rest;
        struct frame_pattern pattern = {0};
        const char *fault = take_pattern(&all->arena, &rest, &pattern);

        if (fault) {
            error_set(err, EINVAL, "'%.200s' %s", start, fault);
            return error_remedy(err, RULE_FORM ". Quote a name that has spaces.");
        }
        vec_push(&rule->patterns, pattern);
    }
    return status;
}

int suppressions_parse(struct suppressions *all, const char *path, const void *bytes, size_t size,
                       struct error *err)
{
    AUTO_FREE char *text = memory_copy(bytes, size);
    unsigned number = 1;

    if (strlen(text) != size) {
        error_set(err, EILSEQ, "%s is UTF-16, or is not text", path);
        return error_remedy(err, "Save it as UTF-8.");
    }
    for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    for (char *line = text, *next; *line; line = next, number++) {
        char *end = line + strcspn(line, "\r\n");

        next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (parse_line(all, line, err)) {
            error_context(err, "%s:%u", path, number);
            return err->status;
        }
    }
    return 0;
}

/* A name such as `operator new[]` or [vdso] needs no escapes. */
static bool glob_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool function_matches(const char *glob, const char *name, const char *parameters)
{
    const char *dot = strchrnul(name, '.');
    bool is_clone = name_has_word(dot, "^.part. ^.isra. ^.constprop. ^.cold ^.lto_priv. ^.llvm.");
    AUTO_FREE char *original = is_clone ? memory_copy(name, (size_t)(dot - name)) : NULL;

    return short_name_matches(glob, name, parameters) || glob_matches(glob, name) ||
           (original && glob_matches(glob, original));
}

bool frame_pattern_matches(struct frame_pattern pattern, struct stack_table *stacks, uint32_t stack)
{
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, stack, &frames);
    vec_each (frame, &frames) {
        const struct function *function = &stacks->functions.items[frame->function];
        const struct module *module = function->module;

        if (pattern.is_module ? glob_matches(pattern.glob, strchr(pattern.glob, '/') ? module->path
                                                                                     : module->name)
                              : function_matches(pattern.glob, function->name, frame->parameters))
            return true;
    }
    return false;
}

static bool rule_matches(const struct suppression *rule, struct stack_table *stacks,
                         const struct finding *finding)
{
    if (!glob_matches(rule->kind, finding->kind))
        return false;
    vec_each (listed, &finding->stacks) {
        if (!vec_any(pattern, &rule->patterns,
                     !frame_pattern_matches(*pattern, stacks, listed->stack)))
            return true;
    }
    return !rule->patterns.count;
}

bool suppressions_match(const struct suppressions *all, struct stack_table *stacks,
                        const struct finding *finding)
{
    return vec_any(rule, &all->rules, rule_matches(rule, stacks, finding));
}

void suppressions_free(struct suppressions *all)
{
    vec_each (rule, &all->rules)
        vec_free(&rule->patterns);
    vec_free(&all->rules);
    arena_free(&all->arena);
}
