#include "cmd/destination.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/reader.h"

int destination_check_apart(const char *output, const char *input, struct error *err)
{
    struct stat written, read;

    input = input ?: CAPTURE_DEFAULT_PATH;
    if (!output || strcmp(output, "-") == 0 || stat(output, &written) < 0 ||
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) < 0 ||
        !S_ISREG(written.st_mode) || written.st_dev != read.st_dev || written.st_ino != read.st_ino)
        return 0;
    error_usage(err, "%s is an input, and writing would destroy it", output);
    error_remedy(err, "Give -o another name.");
    return -EINVAL;
}

int destination_check_not_capture(const char *output, struct error *err)
{
    if (!output || strcmp(output, "-") == 0 || !capture_is_at(output))
        return 0;
    error_usage(err, "%s is a capture, and writing would destroy it", output);
    error_remedy(err, "To read it, name it with -i.");
    return -EINVAL;
}

int destination_check_not_terminal(const char *output, const char *example, struct error *err)
{
    if (output || !isatty(STDOUT_FILENO))
        return 0;
    error_usage(err, "this output is for a file, not a terminal");
    error_remedy(err, "Add -o %s.", example);
    return -EINVAL;
}
