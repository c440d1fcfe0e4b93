/* A capture of tracepoints, through their formats and every analysis of waiting. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io/file.h"
#include "feature/lock/contention.h"
#include "feature/sched/sched_latency.h"
#include "profile/timing/probed_calls.h"
#include "profile/timing/schedule.h"
#include "view/tracepoint/trace_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int print_tracepoint(void *context, struct error *err)
{
    struct trace_text *printers = context;
    struct buffer text = {0};

    (void)err;
    if (printers->replay->record.type == PERF_RECORD_SAMPLE)
        trace_text_append(printers, &text);
    buffer_free(&text);
    return 0;
}

static void analyse(struct replay *replay, const struct filter *filter)
{
    struct sched_latency latency = {.replay = replay, .filter = filter};
    struct schedule schedule = {.replay = replay, .take = sched_latency_take, .context = &latency};
    struct probed_calls calls = {.replay = replay, .filter = filter};
    struct trace_text printers = {.replay = replay};
    struct contention contention = {.waits = {.replay = replay, .filter = filter}};
    struct error err;

    replay_attach(replay, (struct replay_consumer){print_tracepoint, NULL, &printers});
    probed_calls_attach(&calls);
    contention_attach(&contention, &err);
    schedule_attach(&schedule);
    replay_run(replay, &err);
    sched_latency_finish(&latency);
    contention_finish(&contention, CONTENTION_BY_AVERAGE);
    vec_each (thread, &latency.threads) {
        if (distribution_percentile(&thread->delays, 100) != thread->delays.most)
            abort();
    }
    contention_free(&contention);
    sched_latency_free(&latency);
    schedule_free(&schedule);
    probed_calls_free(&calls);
    trace_text_free(&printers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("capture", MFD_CLOEXEC);
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
    struct replay_options options = {.path = path};
    struct filter_options everything = {0};
    struct replay replay;
    struct filter filter;
    struct error err;

    if (file_write_all(fd, data, size) || filter_init(&filter, &everything, &err))
        abort();
    if (!replay_open(&replay, &options, &err))
        analyse(&replay, &filter);
    filter_free(&filter);
    replay_close(&replay);
    close(fd);
    return 0;
}
