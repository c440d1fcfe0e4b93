/* What a check's result means: the count of its findings, and what it did and did not see. */

#include "base/number.h"
#include "base/text.h"
#include "profile/heap/finding_list.h"

static bool is_gap(const struct fact *fact)
{
    return strcmp(fact->key, FACT_CHECK_GAP) == 0 || strcmp(fact->key, FACT_REMARK) == 0;
}

bool finding_list_is_complete(const struct finding_list *list)
{
    return !list->is_cut && !vec_any(fact, &list->capture->facts, is_gap(fact));
}

static void append_kinds(const struct finding_list *list, struct buffer *text)
{
    const char *separator = ":";

    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        uint64_t count =
            vec_sum(finding, &list->findings, strcmp(finding->kind, finding_kind_name(kind)) == 0);
        if (!count)
            continue;
        buffer_print(text, "%s %s %s", separator, format_count(count).text,
                     finding_kind_name(kind));
        separator = ",";
    }
}

void finding_list_append_verdict(const struct finding_list *list, struct buffer *text)
{
    size_t count = list->findings.count;

    if (count)
        buffer_print(text, "%s finding%s", format_count(count).text, plural(count));
    else if (list->unlisted)
        buffer_put_text(text, "No listed finding is left");
    else
        buffer_put_text(text, finding_list_is_complete(list)
                                  ? "No findings"
                                  : "Nothing was found, but only a part of the run was checked");
    append_kinds(list, text);
    buffer_put_text(text, ".");
    if (list->unlisted)
        text_add_sentence(text, "%s more %s not listed, since a check keeps the first %s.",
                          format_count(list->unlisted).text, list->unlisted == 1 ? "is" : "are",
                          format_count(FINDING_LIMIT).text);
    if (list->suppressed)
        text_add_sentence(text, "%s suppressed.", format_count(list->suppressed).text);
}

static const char *describe_guards(struct finding_list *list)
{
    uint64_t blocks = capture_fact_number(list->capture, FACT_CHECKED_BLOCKS);
    uint64_t guarded = capture_fact_number(list->capture, FACT_GUARDED_BLOCKS);

    if (!blocks)
        return "Seen: no heap block was allocated.";

    /* Rounded down, so that 100% means all. */
    return arena_format(&list->arena,
                        "Seen: %s heap block%s, of which %s (%.1f%%) had a guard page.",
                        format_count(blocks).text, plural(blocks), format_count(guarded).text,
                        (double)(unsigned)(1000 * share_of(MIN(guarded, blocks), blocks)) / 10);
}

static const char *describe_threads(struct finding_list *list)
{
    uint64_t calls = capture_fact_number(list->capture, FACT_LOCK_CALLS);
    uint64_t tried = capture_fact_number(list->capture, FACT_TRIED_ACCESSES);

    return arena_format(&list->arena, "Seen: %s lock call%s, and %s access%s tried for a race.",
                        format_count(calls).text, plural(calls), format_count(tried).text,
                        tried == 1 ? "" : "es");
}

void finding_list_notes(struct finding_list *list, string_vec *notes)
{
    const struct capture *capture = list->capture;
    bool is_memory = strcmp(capture_fact(capture, FACT_CHECK) ?: "", "memory") == 0;

    if (list->is_cut)
        vec_push(notes,
                 capture_fact(capture, FACT_REACHED_SIZE_LIMIT)
                     ? "The check ran out of room or memory, and stopped early."
                     : "The check or its capture was cut short, so later findings are missing.");
    vec_each (fact, &capture->facts) {
        if (is_gap(fact))
            vec_push(notes,
                     arena_format(&list->arena, "%s%s", text_clean(&list->arena, fact->value),
                                  text_ends_with(fact->value, ".") ? "" : "."));
    }
    if (capture_fact(capture, is_memory ? FACT_CHECKED_BLOCKS : FACT_LOCK_CALLS))
        vec_push(notes, is_memory ? describe_guards(list) : describe_threads(list));
    if (list->findings.count)
        return;
    if (!is_memory)
        vec_push(notes, "Not seen: most races that are rare, since accesses are sampled, and races "
                        "that lose no update, such as a read beside a write.");
    else if (capture_fact_number(capture, FACT_WATCHED_THROUGHOUT))
        vec_push(notes, "Not seen: overruns on the stack and in globals, branches on unset values, "
                        "and reads that start in a block and end in its alignment padding.");
    else
        vec_push(notes, "Not seen: overruns on the stack and in globals, branches on unset values, "
                        "and stray reads of a block without a guard page or within a block's "
                        "alignment padding, which --guard-exactly removes.");
}
