/* The board's end of `perch-host remote`: runs one command, and ends it if the link drops. */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/memory.h"
#include "feature/remote/board/job.h"
#include "feature/remote/channel.h"
#include "symbols/files/workstation_symbols.h"

/* How long the job gets to end after SIGTERM. It must exceed the time that perch gives a child. */
#define EXIT_TIMEOUT_NS (8 * NS_PER_S)
#define DEFAULT_LINK_TIMEOUT_NS (30 * NS_PER_S)
#define SIZE_LIMIT (64 * MIB) /* of this program */

enum {
    PART_SIZE = 32 * 1024,
    /* Reads after the job has ended: enough to empty its pipes, though a daemon may write on. */
    LAST_PARTS = 64,
};

enum phase {
    PHASE_PREPARING,
    PHASE_RUNNING,
    PHASE_FETCHING
};

struct tether {
    struct job_request request;
    struct signals signals;
    struct job job;
    enum phase phase;
    bool was_stopped;
    unsigned last_parts;
    int file; /* being fetched, or -1 */

    struct inbox inbox;
    struct buffer outbox;
    struct buffer input;
    struct buffer symbols;
    bool is_linked;
    uint64_t link_timeout_ns;
    uint64_t received_ns;
    uint64_t sent_ns;
};

static void send_number(struct tether *tether, enum message_type type, uint32_t number)
{
    message_append(&tether->outbox, type, &number, sizeof(number));
}

/* Writes what the descriptor takes now, and keeps the rest. False if it has failed. */
static bool write_some(int fd, struct buffer *pending)
{
    ssize_t count = write(fd, pending->bytes, pending->size);

    if (count < 0)
        return errno == EAGAIN;
    pending->size -= (size_t)count;
    memmove(pending->bytes, pending->bytes + count, pending->size);
    return true;
}

static void open_file(struct tether *tether, const char *path)
{
    struct stat file;
    int code = stat(path, &file) < 0 ? errno : S_ISREG(file.st_mode) ? 0 : ENOEXEC;

    if (!code && (tether->file = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        code = errno;
    if (code)
        send_number(tether, MESSAGE_FILE_END, (uint32_t)code);
}

static void take_window(struct tether *tether, const struct message *message)
{
    struct job_request *request = &tether->request;

    if (message->size != sizeof(request->window))
        return;
    memcpy(&request->window, message->bytes, message->size);
    if (tether->phase == PHASE_PREPARING)
        request->wants_terminal = true;
    else
        ioctl(tether->job.fds[JOB_OUTPUT], TIOCSWINSZ, &request->window);
}

static int prepare(struct tether *tether, const struct message *message, struct error *err)
{
    struct job_request *request = &tether->request;

    switch (message->type) {
    case MESSAGE_ARGUMENT:
        vec_push(&request->arguments, memory_copy(message->bytes, message->size));
        return 0;
    case MESSAGE_VARIABLE:
        putenv(memory_copy(message->bytes, message->size));
        return 0;
    case MESSAGE_DIRECTORY:
        request->directory = memory_copy(message->bytes, message->size);
        return 0;
    case MESSAGE_OFFER_NAMES:
        workstation_offers_names = true;
        return 0;
    case MESSAGE_RUN:
        tether->link_timeout_ns = message_number(message);
        tether->phase = PHASE_RUNNING;
        message_append(&tether->outbox, MESSAGE_WANTS_INPUT, "", 0);
        return job_start(&tether->job, request, &tether->signals, err);
    default:
        return 0;
    }
}

static int handle_message(struct tether *tether, const struct message *message, struct error *err)
{
    if (message->type == MESSAGE_WINDOW) {
        take_window(tether, message);
    } else if (tether->phase == PHASE_PREPARING) {
        return prepare(tether, message, err);
    } else if (message->type == MESSAGE_INPUT) {
        buffer_put(&tether->input, message->bytes, message->size);
        if (!message->size)
            job_close_stream(&tether->job, JOB_INPUT);
    } else if (message->type == MESSAGE_SYMBOLS) {
        buffer_put(&tether->symbols, message->bytes, message->size);
    } else if (message->type == MESSAGE_STOP && tether->job.is_running) {
        tether->was_stopped = true;
        kill(tether->job.pid, (int)message_number(message));
    } else if (message->type == MESSAGE_FETCH && tether->file < 0) {
        AUTO_FREE char *path = memory_copy(message->bytes, message->size);

        open_file(tether, path);
    }
    return 0;
}

static int receive(struct tether *tether, struct error *err)
{
    struct message message;
    int status;

    tether->is_linked &= inbox_fill(&tether->inbox, STDIN_FILENO);
    tether->received_ns = clock_ns(CLOCK_MONOTONIC);
    while ((status = inbox_take(&tether->inbox, &message)) > 0) {
        if ((status = handle_message(tether, &message, err)) < 0)
            return status;
    }
    return status ? error_set(err, EPROTO, "this input is not from perch-host remote") : 0;
}

/* Reads once from `fd` into a message. Returns the number of bytes, 0 at the end, or -errno. */
static ssize_t forward(struct tether *tether, int fd, enum message_type type)
{
    char part[PART_SIZE];
    ssize_t count = read(fd, part, sizeof(part));

    if (count > 0)
        message_append(&tether->outbox, type, part, (size_t)count);
    return count < 0 ? -errno : count;
}

static void forward_file(struct tether *tether)
{
    ssize_t count = forward(tether, tether->file, MESSAGE_FILE);

    if (count > 0)
        return;
    send_number(tether, MESSAGE_FILE_END, (uint32_t)-count);
    close(tether->file);
    tether->file = -1;
}

static void forward_job(struct tether *tether)
{
    static const enum message_type types[] = {[JOB_OUTPUT] = MESSAGE_OUTPUT,
                                              [JOB_ERRORS] = MESSAGE_ERRORS,
                                              [JOB_RESULT] = MESSAGE_RESULT,
                                              [JOB_SYMBOLS] = MESSAGE_SYMBOL_REQUEST};
    struct job *job = &tether->job;

    for (enum job_stream stream = JOB_OUTPUT; stream < JOB_STREAM_COUNT; stream++) {
        ssize_t count = forward(tether, job->fds[stream], types[stream]);

        if (count <= 0 && count != -EAGAIN)
            job_close_stream(job, stream);
    }
    if (job->is_running || (tether->outbox.size && tether->last_parts++ < LAST_PARTS))
        return;
    if (tether->was_stopped)
        job_kill_all(job);
    send_number(tether, MESSAGE_EXIT, (uint32_t)job->exit_status);
    tether->phase = PHASE_FETCHING;
}

static void feed_job(struct tether *tether)
{
    if (!write_some(tether->job.fds[JOB_INPUT], &tether->input)) {
        job_close_stream(&tether->job, JOB_INPUT);
        tether->input.size = 0;
    } else if (!tether->input.size) {
        message_append(&tether->outbox, MESSAGE_WANTS_INPUT, "", 0);
    }
}

static void send_pending(struct tether *tether)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    /* Nothing more is read while the link is behind, so memory stays bounded. */
    if (!tether->outbox.size && tether->phase == PHASE_RUNNING)
        forward_job(tether);
    if (!tether->outbox.size && tether->file >= 0)
        forward_file(tether);
    if (!tether->outbox.size && now - tether->sent_ns >= HEARTBEAT_MS * NS_PER_MS)
        message_append(&tether->outbox, MESSAGE_HEARTBEAT, "", 0);
    if (tether->input.size)
        feed_job(tether);
    if (tether->symbols.size && !write_some(tether->job.fds[JOB_SYMBOLS], &tether->symbols))
        tether->symbols.size = 0;
    if (tether->outbox.size) {
        tether->is_linked &= write_some(STDOUT_FILENO, &tether->outbox);
        tether->sent_ns = now;
    }
}

/* Returns whether there is input from perch-host. */
static bool wait_for_work(struct tether *tether)
{
    const struct job *job = &tether->job;
    bool is_running = tether->phase == PHASE_RUNNING;
    bool has_more = tether->outbox.size || tether->file >= 0 || (is_running && !job->is_running);
    bool reads_job = is_running && !has_more;
    struct pollfd watched[] = {
        {STDIN_FILENO, POLLIN, 0},
        {tether->signals.fd, POLLIN, 0},
        {has_more ? STDOUT_FILENO : -1, POLLOUT, 0},
        {tether->input.size ? job->fds[JOB_INPUT] : -1, POLLOUT, 0},
        {reads_job ? job->fds[JOB_OUTPUT] : -1, POLLIN, 0},
        {reads_job ? job->fds[JOB_ERRORS] : -1, POLLIN, 0},
        {reads_job ? job->fds[JOB_RESULT] : -1, POLLIN, 0},
        {reads_job ? job->fds[JOB_SYMBOLS] : -1, POLLIN, 0},
        {tether->symbols.size ? job->fds[JOB_SYMBOLS] : -1, POLLOUT, 0},
    };

    poll(watched, COUNT_OF(watched), HEARTBEAT_MS);

    unsigned events = watched[1].revents ? signals_take(&tether->signals) : 0;

    if (events & SIGNAL_CHILD)
        job_reap(&tether->job);
    if (events & SIGNAL_STOP)
        tether->is_linked = false;
    return watched[0].revents;
}

/* Ends the job after the link has dropped. It gets time to remove its probes and the like. */
static void abandon_job(struct tether *tether)
{
    struct job *job = &tether->job;
    uint64_t now = clock_ns(CLOCK_MONOTONIC), deadline = now + EXIT_TIMEOUT_NS;

    if (job->is_running)
        kill(job->pid, SIGTERM);
    for (enum job_stream stream = 0; stream < JOB_STREAM_COUNT; stream++)
        job_close_stream(job, stream);
    for (; job->is_running && now < deadline; now = clock_ns(CLOCK_MONOTONIC)) {
        signals_wait(&tether->signals, deadline - now);
        job_reap(job);
    }
    job_kill_all(job);
    cleanup_cancel(&job->cleanup);
}

/* Ends when the link closes or times out, or at a stop signal. The job's exit status is sent. */
static int serve(const struct program *program, struct error *err)
{
    struct tether tether = {.request.program = program,
                            .job.fds = {-1, -1, -1, -1, -1},
                            .file = -1,
                            .is_linked = true,
                            .link_timeout_ns = DEFAULT_LINK_TIMEOUT_NS,
                            .received_ns = clock_ns(CLOCK_MONOTONIC)};
    int status = signals_open(&tether.signals, err);

    buffer_print(&tether.outbox, "\n%s\n", TETHER_GREETING);
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    while (!status && tether.is_linked) {
        if (wait_for_work(&tether))
            status = receive(&tether, err);
        else if (clock_ns(CLOCK_MONOTONIC) - tether.received_ns > tether.link_timeout_ns)
            tether.is_linked = false;
        send_pending(&tether);
    }
    if (tether.phase == PHASE_RUNNING)
        abandon_job(&tether);
    signals_close(&tether.signals);
    vec_each (argument, &tether.request.arguments)
        free(*argument);
    vec_free(&tether.request.arguments);
    free(tether.request.directory);
    buffer_free(&tether.inbox.bytes);
    buffer_free(&tether.outbox);
    buffer_free(&tether.input);
    buffer_free(&tether.symbols);
    return status;
}

struct settings {
    const char *identity;
};

static const struct option_spec own_options[] = {
    {0, "is", OPTION_STRING, offsetof(struct settings, identity), "IDENTITY",
     "only check that this program is that build"},
    {0},
};

static int check_identity(const char *identity, struct error *err)
{
    AUTO_FREE struct buffer self = {0};

    if (file_read("/proc/self/exe", SIZE_LIMIT, &self, err) < 0)
        return error_remedy(err, "Mount /proc on the board: mount -t proc proc /proc");
    return strcmp(program_identity(&self).text, identity) != 0;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;

    if (settings->identity)
        return check_identity(settings->identity, err);
    if (isatty(STDIN_FILENO)) {
        error_usage(err, "tether is not for typing");
        return error_remedy(err,
                            "On the workstation, run: perch-host remote USER@BOARD -- stat ./app");
    }
    return serve(call->program, err);
}

const struct command command_tether = {
    .name = "tether",
    .topic = TOPIC_BOARD,
    .summary = "serve perch-host remote, which starts it by itself",
    .description = "Runs one command for `perch-host remote`, passes its streams on, and ends it\n"
                   "if the link drops. It is not for typing.",
    .examples = "perch-host remote root@board -- stat ./app",
    .options = (const struct option_group[]){{own_options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
