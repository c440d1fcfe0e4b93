#include "base/io/output.h"
#include "cli/command.h"
#include "feature/doctor/checks.h"
#include "feature/doctor/doctor_view.h"

struct settings {
    enum output_format format;
    const char *output;
    const char *board;
};

static const struct option_spec options[] = {
    FORMAT_OPTION(offsetof(struct settings, format), TEXT_OR_JSON),
    {'o', "output", OPTION_STRING, offsetof(struct settings, output), "FILE", "write to FILE"},
    {0, "board", OPTION_STRING, offsetof(struct settings, board), "NAME|FILE",
     "take this to be the board, whatever the device tree says"},
    {0},
};

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO_FREE_WITH(doctor_free) struct doctor doctor = {0};
    FILE *out;
    int status = checks_run(&doctor, settings->board, err);

    status = status ?: output_open(settings->output, stdout, &out, err);
    if (!status) {
        (settings->format == FORMAT_JSON ? doctor_print_json : doctor_print_text)(&doctor, out);
        status = output_close(out, settings->output, err);
    }
    return status ?: doctor_count(&doctor, CHECK_FAIL) > 0;
}

const struct command command_doctor = {
    .name = "doctor",
    .alias = "test",
    .topic = TOPIC_BOARD,
    .summary = "test what works on this board, and say how to mend the rest",
    .description =
        "Counts a known loop, takes samples, and tries tracepoints and probes. Whatever\n"
        "does not work comes with its remedy: a sysctl, a kernel option or a device-tree\n"
        "node. It changes no setting. The exit status is 1 if a check failed.\n"
        "JSON adds what a bug report needs.",
    .examples = "perch doctor\n"
                "perch doctor --format json -o doctor.json",
    .options = (const struct option_group[]){{options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
