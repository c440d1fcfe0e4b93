#include "feature/trace/syscall_view.h"

#include "base/io/table.h"
#include "base/text.h"
#include "feature/trace/syscall_findings.h"
#include "feature/trace/syscall_listing.h"
#include "view/capture_quality.h"
#include "view/durations.h"
#include "view/phrases.h"

enum {
    SCHEMA = 1,
    STACKS_SHOWN = 3,
    FINDINGS_SHOWN = 5,
};

static void print_stacks(const struct syscall_view *view, const struct summary_row *row, FILE *out)
{
    size_t count = 0;

    vec_each (part, &row->parts) {
        if (part->is_error || count++ >= STACKS_SHOWN)
            continue;
        fprintf(out, "    %9s %9s  ", format_count(part->calls).text,
                format_duration(part->total_ns).text);
        syscall_stack_print(&view->replay->stacks, part->id, view->depth_limit, out);
    }
    if (count > STACKS_SHOWN)
        fprintf(out, "%25sand %zu more stack%s\n", "", count - STACKS_SHOWN,
                plural(count - STACKS_SHOWN));
}

static void add_row(struct table *table, const struct summary_row *row, bool is_file)
{
    AUTO_FREE struct buffer errors = {0};

    table_text(table, format_count(row->calls).text);
    table_text(table, row->errors ? format_count(row->errors).text : "");
    table_cell(table, "%s%s", row->unfinished ? "> " : "", format_duration(row->total_ns).text);
    table_text(table, format_duration(row->max_ns).text);
    for (int i = 0; is_file && i < 2; i++) {
        uint64_t bytes = i ? row->written.bytes : row->read.bytes;

        table_cell(table, "%s%s", bytes ? format_size(bytes).text : "", row->uncounted ? "+?" : "");
    }
    table_text(table, row->name);
    if (is_file)
        return;
    vec_each (part, &row->parts) {
        if (part->is_error)
            buffer_print(&errors, "%s%s %s", errors.size ? ", " : "",
                         format_count(part->calls).text, syscall_error_text(part->id).text);
    }
    table_text(table, buffer_text(&errors));
}

static void print_rows(const struct syscall_view *view, const row_vec *rows, bool is_file,
                       FILE *out)
{
    AUTO_FREE_WITH(table_free) struct table table = {0};
    size_t count = (size_t)MIN(rows->count, view->row_limit);

    if (!rows->count)
        return;
    table_columns(&table, ">Calls|>Errors|>Total|>Longest");
    table_columns(&table, is_file ? ">Read|>Written|<File or socket" : "<System call|<");
    for (size_t i = 0; i < count; i++)
        add_row(&table, &rows->items[i], is_file);
    fputc('\n', out);
    table_print_heading(&table, out);
    for (size_t i = 0; i < count; i++) {
        table_print_row(&table, i, out);
        print_stacks(view, &rows->items[i], out);
    }
    if (rows->count > count)
        fprintf(out, "and %zu more: -E N shows N\n", rows->count - count);
}

static bool is_complete(const struct syscall_view *view)
{
    const struct capture_totals *totals = replay_totals(view->replay);

    return !totals->lost && !totals->is_truncated && !view->has_gaps &&
           !capture_fact(&view->replay->capture, FACT_REACHED_SIZE_LIMIT);
}

static void print_headline(const struct syscall_view *view, FILE *out)
{
    const struct syscall_summary *summary = view->summary;
    uint64_t lost = replay_totals(view->replay)->lost;

    fprintf(out, "%s%s in %s, of which %s failed; %s events lost.\n",
            is_complete(view) ? "" : "At least ",
            format_counted(summary->calls, "system call").text,
            format_duration(view->elapsed_ns).text, format_count(summary->errors).text,
            lost ? format_count(lost).text : "no");
    if (lost)
        fprintf(out,
                "! The figures are too low, and %s calls near the losses have no time or file.\n"
                "  Record fewer calls with -e, or with larger rings (-m).\n",
                format_count(summary->unsound).text);
    else if (!is_complete(view))
        fputs("! The capture holds only a part of the run, so the figures are too low.\n", out);
}

static void print_limits(const struct syscall_view *view, FILE *out)
{
    const struct stack_quality *quality = &view->replay->quality;
    const row_vec *files = &view->summary->files;

    fputc('\n', out);
    if (vec_any(row, &view->summary->syscalls, row->unfinished))
        fputs("> A call had not returned by the end, and counts up to then.\n", out);
    if (vec_any(row, files, row->uncounted))
        fputs("+? Some calls, such as sendmmsg, do not tell how many bytes they moved.\n", out);
    if (vec_any(row, files, strcmp(row->name, UNKNOWN_FILE) == 0))
        fputs(UNKNOWN_FILE " stands for descriptors that changed before perch could name them.\n",
              out);
    vec_each (fact, &view->replay->capture.facts) {
        if (strcmp(fact->key, FACT_REMARK) == 0)
            text_print_labelled(out,
                                "Note: ", text_clean(&view->replay->capture.arena, fact->value));
    }
    if (quality->by_end[STACK_COMPLETE] != quality->stacks)
        fprintf(out, "%s stacks end early: build with -fasynchronous-unwind-tables.\n",
                format_count(quality->stacks - quality->by_end[STACK_COMPLETE]).text);
    fputs("Times include waiting", out);
    if (view->summary->preempted_ns)
        fprintf(out, ", but not %s of preemption",
                format_duration(view->summary->preempted_ns).text);
    fputs(quality->stacks ? ". Taking a stack adds to each.\n"
                          : ". Trace with -g for the callers.\n",
          out);
}

void syscall_view_print(const struct syscall_view *view, FILE *out)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE syscall_finding_vec findings = {0};

    print_headline(view, out);
    print_rows(view, &view->summary->syscalls, false, out);
    print_rows(view, &view->summary->files, true, out);
    print_limits(view, out);
    syscall_findings_list(view->summary, view->elapsed_ns, &arena, &findings);
    for (size_t i = 0; i < findings.count && i < FINDINGS_SHOWN; i++)
        fprintf(out, "%s%s!%s %s.\n", i ? "" : "\n", colour_code(out, COLOUR_BAD),
                colour_code(out, COLOUR_PLAIN), text_clean(&arena, findings.items[i].text));
    if (findings.count > FINDINGS_SHOWN)
        fprintf(out, "and %zu more: --format json has all\n", findings.count - FINDINGS_SHOWN);
}

static void write_stack(struct json *json, struct stack_table *stacks, const struct row_part *part)
{
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, part->id, &frames);
    json_object(json, NULL);
    json_u64(json, "calls", part->calls);
    json_milliseconds(json, "total_ms", part->total_ns);
    json_stack(json, "source", stacks, &frames, 0);
    json_end(json);
}

static void write_rows(struct json *json, const struct syscall_view *view, const row_vec *rows,
                       bool is_file)
{
    json_array(json, is_file ? "files" : "syscalls");
    vec_each (row, rows) {
        json_object(json, NULL);
        json_string(json, "name", row->name);
        json_u64(json, "calls", row->calls);
        json_u64(json, "errors", row->errors);
        json_u64(json, "unfinished", row->unfinished);
        json_milliseconds(json, "total_ms", row->total_ns);
        json_milliseconds(json, "max_ms", row->max_ns);
        if (is_file) {
            json_u64(json, "reads", row->read.calls);
            json_u64(json, "read_bytes", row->read.bytes);
            json_u64(json, "writes", row->written.calls);
            json_u64(json, "written_bytes", row->written.bytes);
            json_u64(json, "uncounted_transfers", row->uncounted);
        }
        json_object(json, "errors_by_name");
        vec_each (part, &row->parts) {
            if (part->is_error)
                json_u64(json, syscall_error_text(part->id).text, part->calls);
        }
        json_end(json);
        json_array(json, "stacks");
        vec_each (part, &row->parts) {
            if (!part->is_error)
                write_stack(json, &view->replay->stacks, part);
        }
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

void syscall_view_write_json(const struct syscall_view *view, FILE *out)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE syscall_finding_vec findings = {0};
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    json_seconds(&json, "elapsed_s", view->elapsed_ns);
    json_u64(&json, "calls", view->summary->calls);
    json_u64(&json, "errors", view->summary->errors);
    json_milliseconds(&json, "preempted_ms", view->summary->preempted_ns);
    json_bool(&json, "complete", is_complete(view));
    json_u64(&json, "lost", replay_totals(view->replay)->lost);
    json_u64(&json, "untimed_calls", view->summary->unsound);
    json_bool(&json, "truncated", replay_totals(view->replay)->is_truncated);
    quality_write_remarks(&json, &view->replay->capture);
    syscall_findings_list(view->summary, view->elapsed_ns, &arena, &findings);
    json_array(&json, "findings");
    vec_each (finding, &findings) {
        json_object(&json, NULL);
        json_string(&json, "kind", finding->kind);
        json_string(&json, "name", finding->row->name);
        json_string(&json, "text", finding->text);
        json_end(&json);
    }
    json_end(&json);
    write_rows(&json, view, &view->summary->syscalls, false);
    write_rows(&json, view, &view->summary->files, true);
    json_end(&json);
}
