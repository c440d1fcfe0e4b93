#include "feature/trace/board/watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/cursor.h"
#include "feature/trace/board/sighting.h"
#include "kernel/proc/process_memory.h"
#include "kernel/sysfs.h"
#include "kernel/thread.h"

enum {
    SAMPLE_SIZE_LIMIT = 256,
    PIPE_SIZE = 1024 * 1024,
    READ_SIZE = 64 * 1024,
};

struct watching_thread {
    struct watcher *watcher;
    struct cpu_ring *source;
    pthread_t thread;

    /* The last call here that makes a pair of descriptors, and where it puts them. */
    int32_t pair_tid;
    uint64_t pair_address;
};

static void report(struct watcher *watcher, const struct sighting *sighting)
{
    if (write(watcher->sightings[1], sighting, sighting_size(sighting)) > 0)
        __atomic_store_n(&watcher->has_sightings, true, __ATOMIC_RELEASE);
}

static void look_at_link(struct watcher *watcher, struct sighting *sighting, int32_t fd)
{
    if (fd >= 0 && sighting_of_link(sighting, fd, false))
        report(watcher, sighting);
}

/* The caller's ABI is not known here. The main thread drops what a wrong one gives. */
static void look(struct watching_thread *self, const uint8_t *sample, int own_pid)
{
    struct watcher *watcher = self->watcher;
    const struct syscall_fields *fields = watcher->fields;
    const uint8_t *raw = sample + watcher->layout->leading_size + sizeof(uint32_t);
    struct cursor ids = cursor_over(sample + watcher->layout->leading[SAMPLE_TID], 8);
    uint64_t number = (uint64_t)syscall_field(fields, raw, fields->number, 0);
    struct sighting sighting;
    int32_t pair[2];

    sighting.pid = (int32_t)cursor_u32(&ids);
    sighting.tid = (int32_t)cursor_u32(&ids);
    for (size_t abi = 0; abi < 2 && number < WATCHED_NUMBER_LIMIT && sighting.pid != own_pid;
         abi++) {
        const struct watched_call *call = &watcher->calls[number][abi];
        uint64_t word_mask = abi || fields->kernel->word_size == 4 ? UINT32_MAX : UINT64_MAX;
        bool is_pair = call->argument == ARGUMENT_FD_PAIR;

        if (memcmp(raw, &fields->enter_type, sizeof(fields->enter_type)) == 0) {
            uint64_t address =
                (uint64_t)syscall_field(fields, raw, fields->arguments, call->position) & word_mask;
            int64_t length = syscall_field(fields, raw, fields->arguments, call->position + 1);

            if (is_pair) {
                self->pair_tid = sighting.tid;
                self->pair_address = address;
            } else if (call->argument &&
                       sighting_of_argument(&sighting, call->argument, address, (uint32_t)length)) {
                report(watcher, &sighting);
            }
        } else if (is_pair && self->pair_tid == sighting.tid &&
                   process_memory_read(sighting.tid, self->pair_address, pair, sizeof(pair)) ==
                       sizeof(pair)) {
            look_at_link(watcher, &sighting, pair[0]);
            look_at_link(watcher, &sighting, pair[1]);
        } else if (!is_pair && call->makes_descriptor) {
            look_at_link(watcher, &sighting,
                         (int32_t)syscall_field(fields, raw, fields->result, 0));
        }
    }
}

static void *watch(void *context)
{
    struct watching_thread *self = context;
    struct ring *ring = &self->source->ring;
    struct pollfd watched[] = {{.fd = self->watcher->stop[0], .events = POLLIN},
                               {.fd = self->source->fd, .events = POLLIN}};
    struct perf_event_header header;
    uint8_t sample[SAMPLE_SIZE_LIMIT] = {0};
    int own_pid = getpid();

    while (poll(watched, COUNT_OF(watched), -1) >= 0 && !watched[0].revents) {
        for (ring_refresh(ring); ring_peek(ring, &header); ring_consume(ring, header.size)) {
            ring_copy(ring, 0, MIN(header.size, sizeof(sample)), sample);
            if (header.type == PERF_RECORD_SAMPLE)
                look(self, sample, own_pid);
        }
        if (self->watcher->hurry_fd > 0)
            eventfd_write(self->watcher->hurry_fd, 1);
    }
    return NULL;
}

int watcher_open(struct watcher *watcher, const struct syscall_fields *fields, struct error *err)
{
    AUTO_FREE_WITH(capture_free) struct capture remarks = {0};
    struct memory_budget budget;
    struct cpu_list cpus = sysfs_present_cpus("");

    watcher->fields = fields;
    for (uint32_t i = 0; i < WATCHED_NUMBER_LIMIT; i++) {
        for (uint32_t abi = 0; abi < fields->kernel->word_size / 4; abi++) {
            const char *name = syscall_name_at(fields->kernel, abi, i);

            if (!name)
                continue;

            struct syscall_kind kind = syscall_kind_of(name);
            int position = syscall_watched_argument(&kind, fields->has_path_probes);

            if (position >= 0)
                watcher->calls[i][abi] = (struct watched_call){
                    kind.arguments[position], (uint8_t)position,
                    syscall_result_is_watched(&kind, fields->has_path_probes)};
        }
    }

    /* A tracking ring wakes its reader at each record. */
    return memory_budget_make(&budget, err)
               ?: ring_set_open(&watcher->rings, &(struct cpu_list){0}, &cpus, 0, &budget,
                                &(plan_vec){0}, &remarks, err);
}

int watcher_start(struct watcher *watcher, const struct sample_layout *layout, struct error *err)
{
    if (pipe2(watcher->stop, O_CLOEXEC) != 0 ||
        pipe2(watcher->sightings, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_os(err, errno, "make a pipe");
    fcntl(watcher->sightings[1], F_SETPIPE_SZ, PIPE_SIZE);
    watcher->layout = layout;
    watcher->threads = memory_alloc(watcher->rings.rings.count, sizeof(*watcher->threads));
    vec_each (source, &watcher->rings.rings) {
        struct watching_thread *self = &watcher->threads[watcher->thread_count];
        cpu_set_t cpus;

        *self = (struct watching_thread){.watcher = watcher, .source = source};

        int code = thread_start(&self->thread, watch, self);

        if (code)
            return error_os(err, code, "start a thread");
        watcher->thread_count++;

        /* Where these are refused, more paths stay unknown. */
        CPU_ZERO(&cpus);
        CPU_SET((size_t)source->cpu, &cpus);
        pthread_setschedparam(self->thread, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
        pthread_setaffinity_np(self->thread, sizeof(cpus), &cpus);
    }
    return 0;
}

void watcher_close(struct watcher *watcher)
{
    cpu_set_t cpus;

    /* Real-time work may hog a thread's CPU, so let the thread move in order to exit. */
    sched_getaffinity(0, sizeof(cpus), &cpus);
    for (size_t i = 0; i < watcher->thread_count; i++) {
        pthread_setaffinity_np(watcher->threads[i].thread, sizeof(cpus), &cpus);
        pthread_setschedparam(watcher->threads[i].thread, SCHED_OTHER, &(struct sched_param){0});
    }
    if (watcher->stop[1])
        close(watcher->stop[1]);
    for (size_t i = 0; i < watcher->thread_count; i++)
        pthread_join(watcher->threads[i].thread, NULL);
    if (watcher->stop[1])
        close(watcher->stop[0]);
    for (size_t i = 0; watcher->sightings[1] && i < 2; i++)
        close(watcher->sightings[i]);
    if (watcher->hurry_fd > 0)
        close(watcher->hurry_fd);
    free(watcher->threads);
    buffer_free(&watcher->unread);
    ring_set_close(&watcher->rings);
}

void watcher_collect(struct watcher *watcher, struct order *sightings)
{
    struct buffer *unread = &watcher->unread;

    __atomic_store_n(&watcher->has_sightings, false, __ATOMIC_SEQ_CST);

    /* Writes are atomic, so a read that empties the pipe ends with a whole sighting. */
    for (ssize_t count = READ_SIZE; count == READ_SIZE;) {
        count = read(watcher->sightings[0], buffer_extend(unread, READ_SIZE), READ_SIZE);
        unread->size -= READ_SIZE - (size_t)MAX(count, 0);
    }
    for (size_t done = 0; done < unread->size;)
        done += sighting_queue((const void *)(unread->bytes + done), sightings);
    unread->size = 0;
}
