#include "base/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool take_cpu(const char **text, int *cpu)
{
    const char *start = skip_spaces(*text);
    char *end;

    if (!isdigit((unsigned char)*start))
        return false;

    unsigned long number = strtoul(start, &end, 10);

    *text = skip_spaces(end);
    *cpu = (int)number;
    return number < CPU_LIST_LIMIT;
}

bool cpu_list_parse(const char *text, struct cpu_list *list)
{
    *list = (struct cpu_list){0};
    for (text = skip_spaces(text); *text;) {
        int first;

        if (!take_cpu(&text, &first))
            return false;

        int last = first;

        if (*text == '-') {
            text++;
            if (!take_cpu(&text, &last) || last < first)
                return false;
        }
        for (int cpu = first; cpu <= last; cpu++)
            cpu_list_add(list, cpu);
        if (*text == ',')
            text++;
    }
    return true;
}

void cpu_list_append_text(const struct cpu_list *list, struct buffer *text)
{
    const char *separator = "";

    cpu_list_each (cpu, list) {
        if (!cpu_list_has(list, cpu - 1))
            buffer_print(text, "%s%d", separator, cpu);
        else if (!cpu_list_has(list, cpu + 1))
            buffer_print(text, "-%d", cpu);
        separator = ",";
    }
}

void cpu_list_add(struct cpu_list *list, int cpu)
{
    if (cpu >= 0 && cpu < CPU_LIST_LIMIT)
        list->words[cpu / 64] |= 1ULL << cpu % 64;
}

void cpu_list_add_all(struct cpu_list *list, const struct cpu_list *more)
{
    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        list->words[i] |= more->words[i];
}

bool cpu_list_has(const struct cpu_list *list, int cpu)
{
    return cpu >= 0 && cpu < CPU_LIST_LIMIT && (list->words[cpu / 64] >> cpu % 64 & 1);
}

size_t cpu_list_count(const struct cpu_list *list)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        count += (size_t)__builtin_popcountll(list->words[i]);
    return count;
}

struct cpu_list cpu_list_intersection(const struct cpu_list *left, const struct cpu_list *right)
{
    struct cpu_list both;

    for (size_t i = 0; i < COUNT_OF(both.words); i++)
        both.words[i] = left->words[i] & right->words[i];
    return both;
}

int cpu_list_next(const struct cpu_list *list, int cpu)
{
    for (cpu++; cpu < CPU_LIST_LIMIT; cpu = (cpu | 63) + 1) {
        uint64_t rest = list->words[cpu / 64] >> cpu % 64;

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
