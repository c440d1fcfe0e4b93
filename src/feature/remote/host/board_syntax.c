#include "feature/remote/host/board_syntax.h"

#include "base/io/embedded.h"
#include "base/number.h"
#include "base/text.h"

#define TABLE_PATH "src/feature/remote/host/assets/board_syntax.txt"

static struct option_spec read_option(const char *word, struct arena *arena)
{
    const char *name = word[1] == ',' ? word + 2 : word;
    const char *mark = name + strcspn(name, "=+?");

    return (struct option_spec){.letter = name == word ? '\0' : word[0],
                                .name = arena_copy(arena, name, (size_t)(mark - name)),
                                .kind = *mark == '='   ? OPTION_STRING
                                        : *mark == '+' ? OPTION_PIDS
                                        : *mark == '?' ? OPTION_OPTIONAL
                                                       : OPTION_FLAG,
                                .value = *mark == '?' ? mark + 1 : NULL};
}

static bool read_command(struct board_syntax *syntax, const char *name, size_t name_words)
{
    AUTO_FREE char *start = string_format("\n%s:", name);
    const char *line = strstr(embedded_find(TABLE_PATH)->data, start);
    AUTO_FREE string_vec words = {0};

    if (!line)
        return false;
    line += strlen(start);
    syntax->name = name;
    syntax->name_words = name_words;
    syntax->runs_command = text_starts_with(line, "runs");
    line += strcspn(line, " \n");
    text_split_words(arena_copy(&syntax->arena, line, strcspn(line, "\n")), &syntax->arena, &words);
    vec_each (word, &words)
        vec_push(&syntax->options, read_option(*word, &syntax->arena));
    return true;
}

void board_syntax_init(struct board_syntax *syntax, const char *const *words)
{
    *syntax = (struct board_syntax){.name = "", .name_words = 1};
    if (!words[1] ||
        !read_command(syntax, arena_format(&syntax->arena, "%s %s", words[0], words[1]), 2))
        read_command(syntax, words[0], 1);
}

void board_syntax_free(struct board_syntax *syntax)
{
    vec_free(&syntax->options);
    arena_free(&syntax->arena);
}

const struct option_spec *board_syntax_letter(const struct board_syntax *syntax, char letter)
{
    return vec_find(option, &syntax->options, option->letter == letter);
}

const struct option_spec *board_syntax_name(const struct board_syntax *syntax, const char *name,
                                            size_t length)
{
    const struct option_spec *found = NULL;
    size_t count = 0;

    vec_each (option, &syntax->options) {
        if (strncmp(option->name, name, length) != 0)
            continue;
        if (!option->name[length])
            return option;
        found = option;
        count++;
    }
    return count == 1 ? found : NULL;
}

static bool starts_with_choice(const char *word, const char *choices)
{
    AUTO_FREE char *all = string_format("|%s|", choices);
    AUTO_FREE char *first = string_format("|%.*s|", (int)strcspn(word, ","), word);

    return strcasestr(all, first);
}

size_t board_syntax_count_values(const struct option_spec *option, bool is_joined,
                                 const char *const *next)
{
    size_t count = !is_joined && next[0] && option->kind != OPTION_FLAG;
    uint64_t pid;

    if (count && option->kind == OPTION_OPTIONAL)
        return starts_with_choice(next[0], option->value);
    while (option->kind == OPTION_PIDS && next[count] && number_parse_u64(next[count], &pid))
        count++;
    return count;
}
