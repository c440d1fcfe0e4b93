#include "feature/doctor/event_test.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/known_loop.h"
#include "base/clock.h"
#include "base/io/file.h"
#include "base/memory.h"
#include "kernel/ring.h"

enum {
    COPY_LIMIT = 32
};

static int open_here(struct event_test *test, int group_fd)
{
    struct perf_request request = {test->name, {.cpu = -1}, group_fd, 0};
    struct perf_event_attr attr = test->attr;

    attr.disabled = group_fd < 0;
    attr.read_format = PERF_COUNT_FORMAT;
    return perf_event_open(&attr, &request, &test->changes, &test->err);
}

static struct perf_count run_work(const struct event_test *test, int fd)
{
    struct perf_count before = {0}, after = {0};

    perf_event_read(fd, &before);
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    if (test->work)
        test->work();
    else
        known_loop(test->passes);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    perf_event_read(fd, &after);
    after.running -= before.running;
    return after;
}

int event_test_open(struct event_test *test, struct perf_place place)
{
    struct perf_request request = {test->name, place, -1, ~0U};
    int fd = perf_event_open(&test->attr, &request, &test->changes, &test->err);

    return fd < 0 ? fd : close(fd);
}

int event_test_count(struct event_test *test)
{
    AUTO_CLOSE int fd = open_here(test, -1);

    if (fd < 0)
        return fd;

    struct perf_count count = run_work(test, fd);

    test->count = count.value;
    if (count.running < count.enabled) {
        error_set(&test->err, EBUSY, "%s had to share its counter", test->name);
        return error_remedy(&test->err, "Stop other profilers, and run this again.");
    }
    return 0;
}

int event_test_sample(struct event_test *test)
{
    struct ring ring = {0};
    struct perf_event_header header;
    AUTO_CLOSE int fd = open_here(test, -1);

    if (fd < 0)
        return fd;
    if (ring_map(&ring, fd, SYSTEM_PAGE_SIZE) < 0)
        return error_set(&test->err, ENOMEM, "no memory may be locked for the samples");
    run_work(test, fd);
    ring_refresh(&ring);
    for (test->count = 0; ring_peek(&ring, &header); ring_consume(&ring, header.size))
        test->count += header.type == PERF_RECORD_SAMPLE;
    ring_unmap(&ring);
    return 0;
}

int event_test_count_copies(struct event_test *test)
{
    int fds[COPY_LIMIT];
    size_t opened = 0;

    /* A group can open and yet never run, when something else holds a counter for good. */
    for (test->count = 0; opened == test->count && opened < COPY_LIMIT;) {
        fds[opened] = open_here(test, opened ? fds[0] : -1);
        if (fds[opened] < 0)
            break;
        opened++;
        test->count += run_work(test, fds[0]).running > 0;
    }
    for (size_t i = 0; i < opened; i++)
        close(fds[i]);
    return opened ? 0 : fds[0];
}

void event_test_spin(void)
{
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 10 * NS_PER_MS;

    do
        known_loop(200000);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end);
}

void event_test_sleep(void)
{
    /* More than once: a short timer can expire before the thread has left the CPU. */
    for (int i = 0; i < 3; i++)
        nanosleep(&(struct timespec){.tv_nsec = 2 * NS_PER_MS}, NULL);
}
