#include "profile/heap/finding_list.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "symbols/variables.h"

/* Clean text has no tab, so tabs part the fields. The longest is last, in case of a cut. */
void finding_encode(const struct finding *finding, const uint32_t *rows, struct buffer *value)
{
    buffer_print(value, "%s\t%" PRIu64 "\t%s\t%d\t%s\t%s\t%zu", finding->kind, finding->count,
                 finding->comm, finding->pid, finding->summary, finding->advice,
                 finding->stacks.count);
    vec_each (stack, &finding->stacks)
        buffer_print(value, "\t%s\t%u", stack->role, *rows++);
    buffer_print(value, "\t%s", finding->next);
}

static const char *take_text(struct finding_list *list, char **rest)
{
    return text_clean(&list->arena, strsep(rest, "\t") ?: "");
}

static uint64_t take_number(char **rest, uint64_t if_damaged)
{
    uint64_t number;

    return number_parse_u64(strsep(rest, "\t") ?: "", &number) ? number : if_damaged;
}

static void read_finding(struct finding_list *list, const struct heap_profile *heap, char *rest)
{
    struct finding *finding = vec_push(&list->findings, (struct finding){0});

    finding->kind = take_text(list, &rest);
    finding->count = take_number(&rest, 1);
    finding->comm = take_text(list, &rest);
    finding->pid = (int32_t)take_number(&rest, 0);
    finding->summary = take_text(list, &rest);
    finding->advice = take_text(list, &rest);
    for (uint64_t count = take_number(&rest, 0); count && rest; count--) {
        const char *role = take_text(list, &rest);
        uint64_t row = take_number(&rest, UINT64_MAX);

        if (row < heap->stacks_by_row.count && finding->stacks.count < FINDING_STACK_LIMIT)
            vec_push(&finding->stacks,
                     (struct listed_stack){.role = role, .stack = heap->stacks_by_row.items[row]});
    }
    finding->next = take_text(list, &rest);
}

static void read_count(struct finding_list *list, char *rest)
{
    uint64_t number = take_number(&rest, UINT64_MAX);

    if (number >= list->findings.count)
        return;

    struct finding *finding = &list->findings.items[number];

    finding->count = take_number(&rest, finding->count);
    if (rest)
        finding->summary = take_text(list, &rest);
}

/* Two programs of a run may share a name. The one in the finding's stacks is then meant. */
static struct module *find_module(const struct finding_list *list, const struct finding *finding,
                                  const char *name)
{
    struct module *found = NULL;

    vec_each (listed, &finding->stacks) {
        struct stack stack = stack_table_get(list->stacks, listed->stack);

        for (size_t i = 0; i < stack.depth; i++) {
            struct module *module = list->stacks->sites.items[stack.sites[i]].module;

            if (module->kind == MODULE_FILE && strcmp(module->name, name) == 0)
                return module;
        }
    }
    vec_each (module, &list->capture->modules.modules) {
        if ((*module)->kind != MODULE_FILE || strcmp((*module)->name, name) != 0)
            continue;
        if (found)
            return NULL;
        found = *module;
    }
    return found;
}

static void name_variables(struct finding_list *list, struct finding *finding,
                           struct variables *variables)
{
    AUTO_FREE struct buffer named = {0};
    const char *rest = finding->summary;

    for (int i = 0; i < 2 * FINDING_STACK_LIMIT; i++) {
        const char *start = strstr(rest, UNNAMED_VARIABLE);
        const char *plus = start ? strstr(start, "+0x") : NULL;
        char *end;

        if (!plus)
            break;

        const char *word = start + strlen(UNNAMED_VARIABLE);
        AUTO_FREE char *module_name = memory_copy(word, (size_t)(plus - word));
        uint64_t address = strtoull(plus + 1, &end, 16);
        struct module *module = find_module(list, finding, module_name);
        const char *name = module ? variables_find_in(variables, module, address) : NULL;

        buffer_put(&named, rest, (size_t)((name ? start : end) - rest));
        text_append(&named, name ?: "");
        rest = end;
    }
    finding->summary = arena_format(&list->arena, "%s%s", buffer_text(&named), rest);
}

void finding_list_read(struct finding_list *list, const struct heap_profile *heap)
{
    struct replay *replay = heap->replay;
    const struct capture *capture = list->capture = &replay->capture;
    AUTO_FREE_WITH(variables_free) struct variables variables = {.symbolizer = replay->symbolizer};

    list->stacks = &replay->stacks;
    list->is_cut = replay_totals(replay)->is_truncated ||
                   capture_fact(capture, FACT_REACHED_SIZE_LIMIT) ||
                   !capture_fact_number(capture, FACT_CHECKED_PROCESSES);
    list->suppressed = capture_fact_number(capture, FACT_SUPPRESSED_FINDINGS);
    list->unlisted = capture_fact_number(capture, FACT_UNLISTED_FINDINGS);
    vec_each (fact, &capture->facts) {
        AUTO_FREE char *value = string_copy(fact->value);

        if (strcmp(fact->key, FACT_FINDING_COUNT) == 0)
            read_count(list, value);
        else if (strcmp(fact->key, FACT_FINDING) == 0 && list->findings.count < FINDING_LIMIT)
            read_finding(list, heap, value);
    }
    vec_each (finding, &list->findings)
        name_variables(list, finding, &variables);
}

void finding_list_free(struct finding_list *list)
{
    vec_each (finding, &list->findings)
        vec_free(&finding->stacks);
    vec_free(&list->findings);
    arena_free(&list->arena);
}
