#include "feature/stat/stat_output.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/io/output.h"
#include "base/io/staged_file.h"
#include "base/io/stall.h"
#include "base/memory.h"
#include "feature/stat/stat_data.h"
#include "view/text/stat_json.h"
#include "view/text/stat_text.h"

static bool has_file(const struct stat_output *output)
{
    return output->path && strcmp(output->path, "-") != 0;
}

static int open_to_append(struct stat_output *output, struct error *err)
{
    int status = protected_files_check(output->path, OUTPUT_RESULT, err);

    if (status)
        return status;

    int fd = stall_open_output(output->path, O_CREAT | O_APPEND);

    if (fd < 0)
        return error_os(err, errno, "write %s", output->path);
    output->has_begun = lseek(fd, 0, SEEK_END) > 0;
    output->stream = memory_check(fdopen(fd, "a"));
    return 0;
}

int stat_output_open(struct stat_output *output, struct error *err)
{
    if (!has_file(output)) {
        /* A stream of its own is buffered, unlike stderr, which matters on a serial console. */
        int fd = fcntl(output->path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

        output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    } else if (output->appends) {
        return open_to_append(output, err);
    } else if (output->has_intervals && output->format != FORMAT_PROMETHEUS) {
        return output_open(output->path, NULL, &output->stream, err);
    } else {
        return staged_file_check(output->path, err);
    }
    return output->stream ? 0 : error_os(err, errno, "write %s", output->path ?: "the output");
}

void stat_output_close(struct stat_output *output)
{
    /* Each result was flushed. If there was none, an older file stays. */
    if (output->stream)
        output_finish(output->stream, output->path, -ECANCELED, NULL);
    output->stream = NULL;
}

/* `time_s` is NAN for the whole result. */
static void print_result(struct stat_output *output, const struct stat_result *result,
                         double time_s, FILE *out)
{
    bool is_whole = isnan(time_s);
    enum stat_detail detail = output->is_verbose   ? STAT_EVERYTHING
                              : output->has_choice ? STAT_CHOSEN
                                                   : STAT_BRIEF;

    if (output->format == FORMAT_CSV && !output->has_begun)
        stat_data_print_csv_heading(out);
    output->has_begun = true;
    if (output->uses_perf_lines)
        stat_perf_print(result, &output->perf, time_s, out);
    else if (output->format == FORMAT_CSV)
        stat_data_print_csv(result, time_s, out);
    else if (output->format == FORMAT_PROMETHEUS)
        stat_data_print_prometheus(result, out);
    else if (output->format == FORMAT_JSON && is_whole)
        stat_json_finish(&output->json, out, result);
    else if (output->format == FORMAT_JSON)
        stat_json_add_interval(&output->json, out, result, time_s);
    else if (is_whole)
        stat_text_print(result, detail, out);
    else
        stat_text_print_interval(result, detail, time_s, out);
}

int stat_output_write(struct stat_output *output, const struct stat_result *result, double time_s,
                      struct error *err)
{
    FILE *out;

    if (output->stream) {
        print_result(output, result, time_s, output->stream);
        return output_flush(output->stream, output->path, err);
    }

    int status = output_open(output->path, NULL, &out, err);

    if (status < 0)
        return status;
    print_result(output, result, time_s, out);
    return output_close(out, output->path, err);
}

int stat_output_finish(struct stat_output *output, const struct stat_result *result,
                       struct error *err)
{
    bool has_only_figures = output->uses_perf_lines || output->format == FORMAT_CSV ||
                            output->format == FORMAT_PROMETHEUS;

    for (size_t i = 0; has_only_figures && i < result->warnings.count; i++)
        warning_print("%s", result->warnings.items[i]);
    /* In these forms a total would be taken for one more interval. */
    if (has_only_figures && output->has_intervals)
        return 0;

    int status = stat_output_write(output, result, NAN, err);

    if (status < 0 && (has_file(output) || (output->path && stall_has_given_up())))
        stat_text_print(result, STAT_EVERYTHING, stderr);
    return status;
}
