#include "feature/watch/watch_log.h"

#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

enum {
    LOG_PATIENCE_MS = 1000
};

static bool to_syslog;

void watch_log_use_syslog(void)
{
    openlog("perch", LOG_PID, LOG_DAEMON);
    to_syslog = true;
}

/* A log that nobody reads must not keep the watch from its incidents. */
static void print_line(const char *now, const char *text)
{
    static unsigned dropped;
    struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};

    if (poll(&log, 1, dropped ? 0 : LOG_PATIENCE_MS) == 0) {
        dropped++;
        return;
    }
    if (dropped)
        fprintf(stderr, "%s warning: the log was blocked, and %u of its lines are lost\n", now,
                dropped);
    dropped = 0;
    fprintf(stderr, "%s %s\n", now, text);
}

void watch_log(int level, const char *format, ...)
{
    char text[sizeof(struct error)], now[32] = "";
    AUTO_FREE struct buffer clean = {0};
    struct tm utc;

    FORMAT_ARGUMENTS(text, format);
    if (level != LOG_INFO)
        buffer_print(&clean, "%s: ", level == LOG_ERR ? "error" : "warning");
    text_append(&clean, text);
    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        strftime(now, sizeof(now), "%Y-%m-%dT%H:%M:%SZ", &utc);
    if (to_syslog)
        syslog(level, "%s", buffer_text(&clean));
    else
        print_line(now, buffer_text(&clean));
}

void watch_log_error(const struct error *err)
{
    watch_log(LOG_ERR, "%s%s%s", err->cause, err->remedy[0] ? ". " : "", err->remedy);
}
