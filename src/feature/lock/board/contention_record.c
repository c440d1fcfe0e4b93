#include <sys/stat.h>

#include "base/io/file.h"
#include "base/io/memory_file.h"
#include "base/io/staged_file.h"
#include "base/io/stall.h"
#include "base/number.h"
#include "cli/board/recording.h"
#include "feature/lock/contention_command.h"

#define IN_MEMORY_LIMIT (32 * MIB)

const bool contention_can_record = true;

static int record_quietly(const char *path, const struct invocation *call, struct error *err)
{
    const struct contention_settings *settings = call->settings;
    struct recording_request request = {.target = settings->target,
                                        .output = {.path = path, .max_size = IN_MEMORY_LIMIT},
                                        .duration_ns = settings->duration_ns,
                                        .is_quiet = true};
    struct invocation recording = *call;
    struct stat file;

    if (!call->operand_count && !settings->duration_ns)
        fputs("perch: recording waits for locks; Ctrl-C shows them\n", stderr);
    recording.settings = &request;

    int status = command_lock_record.run(&recording, err);

    if (stat(path, &file) == 0 && (uint64_t)file.st_size > IN_MEMORY_LIMIT - MIB)
        warning_print("the recording stopped at %s of memory: `perch lock record` has no limit",
                      format_size(IN_MEMORY_LIMIT).text);
    return status;
}

/* The capture stays in memory, since no file was asked for. */
int contention_record(const struct invocation *call, struct error *err)
{
    enum {
        FIRST_STATUS_OF_NO_COMMAND = 126,
        LAST_STATUS_OF_NO_COMMAND = 127
    };
    const struct contention_settings *settings = call->settings;
    struct input_options source = settings->input;
    AUTO_CLOSE int fd = memory_file_create("locks");

    if (fd < 0) {
        error_os(err, errno, "keep a capture in memory");
        return error_remedy(err,
                            "Take two steps: `perch lock record`, then `perch lock contention`.");
    }

    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    int status = staged_file_check(source.output, err) ?: record_quietly(path, call, err);

    stall_set_deadline(0); /* --duration was for the recording, and a pager may wait */
    source.replay.path = path;
    if (status >= 0 && status != FIRST_STATUS_OF_NO_COMMAND && status != LAST_STATUS_OF_NO_COMMAND)
        status = contention_read_and_print(call, &source, err) ?: status;
    return status;
}
