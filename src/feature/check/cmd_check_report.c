#include "cli/input.h"
#include "feature/check/check_gate.h"
#include "view/annotator.h"
#include "view/next_command.h"
#include "view/text/finding_views.h"

enum {
    SCHEMA = 1
};

struct settings {
    struct input_options input;
    struct check_gate gate;
    uint64_t depth_limit;
    enum output_format format;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
    {0, "max-stack", OPTION_U64, FIELD(depth_limit), "N",
     "print N calls of each stack (default 12)"},
    FORMAT_OPTION(FIELD(format), TEXT_OR_JSON),
    {0},
};

static const struct option_group options[] = {
    {input_file_options, FIELD(input)},
    {input_output_options, FIELD(input)},
    {own_options, 0},
    {check_gate_options, FIELD(gate)},
    {input_symbol_options, FIELD(input)},
    {input_source_options, FIELD(input)},
    {0},
};

static int check_capture(const struct replay *replay, struct error *err)
{
    if (capture_is_of_check(&replay->capture))
        return 0;
    error_set(err, ENODATA, "%s is not the capture of a check", replay->path);
    return next_command_remedy(
        err, "`perch check memory` and `perch check threads` make one. To read this one: ",
        next_command_reader(replay), replay);
}

static void suppress(struct finding_list *list, const struct suppressions *suppressions)
{
    size_t kept = 0;

    vec_each (finding, &list->findings) {
        if (suppressions_match(suppressions, list->stacks, finding))
            vec_free(&finding->stacks);
        else
            list->findings.items[kept++] = *finding;
    }
    list->suppressed += list->findings.count - kept;
    list->findings.count = kept;
}

static bool has_lines(struct finding_list *list)
{
    AUTO_FREE frame_vec frames = {0};

    vec_each (finding, &list->findings) {
        vec_each (listed, &finding->stacks) {
            stack_table_expand(list->stacks, listed->stack, &frames);
            if (vec_any(frame, &frames, frame->file))
                return true;
        }
    }
    return false;
}

static void print_text(const struct settings *settings, struct finding_list *list,
                       struct input *input)
{
    vec_each (finding, &list->findings)
        finding_print(list, finding, "", settings->depth_limit, input->out);
    finding_list_print_verdict(list, "", true, input->out);
    if (list->findings.count && !has_lines(list))
        next_command_print(input->out, "Next, for source lines, add --symbols DIR to: ",
                           "perch-host check report", &input->replay, "");
}

static void report(const struct invocation *call, struct finding_list *list, struct input *input)
{
    const struct settings *settings = call->settings;
    struct json json;

    finding_list_read(list, &input->heap);
    suppress(list, &settings->gate.suppressions);
    if (call->program->annotator)
        call->program->annotator->quote_sources(list, &settings->input.source_maps);
    if (settings->format == FORMAT_TEXT) {
        print_text(settings, list, input);
        return;
    }
    json_begin_document(&json, input->out, SCHEMA);
    finding_list_write_json(list, false, &json);
    json_end(&json);
}

static int run(const struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    AUTO_FREE_WITH(finding_list_free) struct finding_list list = {0};
    struct input input;
    unsigned needs = call->program->debug_reader ? INPUT_LINES : 0;
    int status = check_gate_open(&settings->gate, err);

    if (!status) {
        status = input_load(&input, call->program, &settings->input, needs, err)
                     ?: check_capture(&input.replay, err) ?: input_open_output(&input, err);
        if (!status)
            report(call, &list, &input);
        status = input_finish(&input, status, err) ?: check_gate_status(&settings->gate, &list, 0);
    }
    suppressions_free(&settings->gate.suppressions);
    return status;
}

const struct command command_check_report = {
    .name = "check report",
    .topic = TOPIC_READ,
    .summary = "show the findings of `check memory` or `check threads`",
    .description = "Shows each finding with its count and its stacks, and then what the check did\n"
                   "and did not see.\n"
                   "\n"
                   "perch-host adds source lines, and the names that a stripped program lacks.",
    .examples =
        "perch check report\n"
        "perch-host check report --symbols build/ --suppressions known.txt --error-exitcode 1",
    .options = options,
    .defaults = &(const struct settings){.depth_limit = FINDING_SHOWN_DEPTH},
    .settings_size = sizeof(struct settings),
    .run = run,
};
