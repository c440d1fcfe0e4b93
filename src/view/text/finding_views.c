#include "view/text/finding_views.h"

#include "base/io/colour.h"
#include "base/io/file.h"
#include "base/number.h"
#include "base/text.h"
#include "view/capture_quality.h"
#include "view/phrases.h"

static void print_stack(struct stack_table *stacks, const struct listed_stack *listed,
                        uint64_t depth_limit, FILE *out)
{
    AUTO_FREE frame_vec frames = {0};

    fprintf(out, "  %s:\n", listed->role);
    stack_table_expand(stacks, listed->stack, &frames);
    for (size_t depth = 0; depth < frames.count; depth++) {
        const struct frame *frame = &frames.items[depth];
        const struct function *function = &stacks->functions.items[frame->function];
        const char *label = stack_frame_label(stacks, frame);

        if (depth == depth_limit) {
            fputs("      ...\n", out);
            break;
        }
        if (frame->file)
            fprintf(out, "      %s (%s:%u)\n", label, path_name(frame->file), frame->line);
        else if (function->is_named)
            fprintf(out, "      %s (%s)\n", label, function->module->name);
        else
            fprintf(out, "      %s\n", label);
        if (listed->source && depth == listed->source_frame)
            fprintf(out, "        | %s\n", listed->source);
        if (strcmp(function->name, "main") == 0)
            break;
    }
}

void finding_print(struct finding_list *list, const struct finding *finding, const char *prefix,
                   uint64_t depth_limit, FILE *out)
{
    fprintf(out, "%s%s%s%s in %s (pid %d)", prefix, colour_code(out, COLOUR_BAD), finding->kind,
            colour_code(out, COLOUR_PLAIN), finding->comm, finding->pid);
    if (finding->count > 1 && strcmp(finding->kind, finding_kind_name(FINDING_LEAK)) != 0)
        fprintf(out, ", %s times", format_count(finding->count).text);
    fprintf(out, ": %s\n", finding->summary);
    vec_each (stack, &finding->stacks)
        print_stack(list->stacks, stack, depth_limit, out);
    if (*finding->advice)
        text_print_labelled(out, "  ", finding->advice);
    if (*finding->next)
        fprintf(out, "  To find out more: %s\n", finding->next);
    fputc('\n', out);
}

void finding_list_print_verdict(struct finding_list *list, const char *prefix, bool with_notes,
                                FILE *out)
{
    AUTO_FREE struct buffer verdict = {0};
    AUTO_FREE string_vec notes = {0};

    finding_list_append_verdict(list, &verdict);
    fprintf(out, "%s%s\n", prefix, buffer_text(&verdict));
    if (with_notes)
        finding_list_notes(list, &notes);
    vec_each (note, &notes)
        text_print_labelled(out, "  ", *note);
}

static void write_stack(struct stack_table *stacks, const struct listed_stack *listed,
                        bool with_labels, struct json *json)
{
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, listed->stack, &frames);
    json_object(json, NULL);
    json_string(json, "role", listed->role);
    json_stack(json, "lines", stacks, &frames, 0);
    json_array(json, "modules");
    vec_each (frame, &frames)
        json_string(json, NULL, stacks->functions.items[frame->function].module->name);
    json_end(json);
    if (with_labels) {
        json_array(json, "labels");
        vec_each (frame, &frames)
            json_string(json, NULL, stack_frame_label(stacks, frame));
        json_end(json);
    }
    json_string(json, "source", listed->source);
    json_id(json, "source_frame", listed->source ? (int32_t)listed->source_frame : -1);
    json_end(json);
}

static void write_finding(struct finding_list *list, const struct finding *finding,
                          bool with_labels, struct json *json)
{
    json_object(json, NULL);
    json_string(json, "kind", finding->kind);
    json_u64(json, "count", finding->count);
    json_string(json, "summary", finding->summary);
    json_string(json, "comm", finding->comm);
    json_id(json, "pid", finding->pid);
    json_array(json, "stacks");
    vec_each (stack, &finding->stacks)
        write_stack(list->stacks, stack, with_labels, json);
    json_end(json);
    json_string(json, "advice", *finding->advice ? finding->advice : NULL);
    json_string(json, "next", *finding->next ? finding->next : NULL);
    json_end(json);
}

static void write_coverage(const struct capture *capture, struct json *json)
{
    static const char *const keys[] = {FACT_CHECKED_BLOCKS, FACT_GUARDED_BLOCKS, FACT_LOCK_CALLS,
                                       FACT_TRIED_ACCESSES};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_known_u64(json, keys[i] + strlen("check_"), capture_fact(capture, keys[i]),
                       capture_fact_number(capture, keys[i]));
}

void finding_list_write_json(struct finding_list *list, bool with_labels, struct json *json)
{
    AUTO_FREE struct buffer verdict = {0};
    AUTO_FREE string_vec notes = {0};

    finding_list_append_verdict(list, &verdict);
    finding_list_notes(list, &notes);
    json_string(json, "check", capture_fact(list->capture, FACT_CHECK));
    json_string(json, "verdict", buffer_text(&verdict));
    json_bool(json, "complete", finding_list_is_complete(list));
    json_bool(json, "truncated", list->is_cut);
    json_u64(json, "suppressed", list->suppressed);
    json_u64(json, "unlisted", list->unlisted);
    write_coverage(list->capture, json);
    json_strings(json, "notes", &notes);
    quality_write_remarks(json, list->capture);
    json_array(json, "findings");
    vec_each (finding, &list->findings)
        write_finding(list, finding, with_labels, json);
    json_end(json);
}
