#include "cli/destination.h"

#include <unistd.h>

#include "base/io/staged_file.h"
#include "capture/format/format.h"

int destination_check_apart(const char *output, const char *input, struct error *err)
{
    protect_input_at(input ?: CAPTURE_DEFAULT_PATH);
    return staged_file_check(output, err);
}

int destination_check_not_terminal(const char *output, const char *example, struct error *err)
{
    if (output || !isatty(STDOUT_FILENO))
        return 0;
    error_usage(err, "this output is for a file, not a terminal");
    return error_remedy(err, "Add -o %s.", example);
}
