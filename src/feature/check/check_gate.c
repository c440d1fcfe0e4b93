#include "feature/check/check_gate.h"

#include "base/io/file.h"

#define LARGEST_SUPPRESSIONS MIB

const struct option_spec check_gate_options[] = {
    {0, "suppressions", OPTION_STRINGS, offsetof(struct check_gate, suppression_paths), "FILE",
     "leave out findings that match a line: KIND function=GLOB module=GLOB; repeatable"},
    {0, "error-exitcode", OPTION_U64, offsetof(struct check_gate, error_exitcode), "N",
     "exit with N if anything is found, or the check is cut short"},
    {0},
};

int check_gate_open(struct check_gate *gate, struct error *err)
{
    AUTO_FREE struct buffer contents = {0};
    int status = 0;

    if (gate->error_exitcode > UINT8_MAX)
        return error_usage(err, "--error-exitcode is 255 at most");
    vec_each (path, &gate->suppression_paths) {
        status = status
                     ?: file_read(*path, LARGEST_SUPPRESSIONS, &contents, err)
                     ?: suppressions_parse(&gate->suppressions, *path, buffer_text(&contents),
                                           contents.size, err);
    }
    return status;
}

int check_gate_status(const struct check_gate *gate, const struct finding_list *list, int status)
{
    bool has_failed = list->findings.count || list->unlisted || list->is_cut;

    return has_failed && gate->error_exitcode ? (int)gate->error_exitcode : status;
}
