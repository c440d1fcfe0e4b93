#include "feature/remote/host/link.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "kernel/thread.h"

_Static_assert(MESSAGE_HEADER_SIZE + MESSAGE_CHUNK_SIZE <= PIPE_BUF,
               "a heartbeat must not land inside a message");

#define SSH_EXIT_TIMEOUT_NS (2 * NS_PER_S)

static void list_arguments(const struct link_options *options, string_vec *words)
{
    vec_push(words, "ssh");
    vec_push(words, "-T");
    if (options->port) {
        vec_push(words, "-p");
        vec_push(words, options->port);
    }
    if (options->config) {
        vec_push(words, "-F");
        vec_push(words, options->config);
    }
    vec_each (option, &options->ssh_options) {
        vec_push(words, "-o");
        vec_push(words, *option);
    }
    vec_push(words, options->destination);
    vec_push(words, "sh"); /* whatever the login shell is */
    vec_push(words, NULL);
}

/*
 * ssh stays in the terminal's foreground, to ask for a password. It ignores and blocks Ctrl-C,
 * since it has to carry the end of the capture.
 */
static int spawn_ssh(struct link *link, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    struct sigaction interrupt;
    sigset_t blocked;
    AUTO_FREE string_vec words = {0};

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGHUP);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    list_arguments(link->options, &words);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &interrupt);

    int code =
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
            ?: posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
            ?: posix_spawnp(&link->ssh, "ssh", &actions, &attributes, (char **)words.items, environ);

    sigaction(SIGINT, &interrupt, NULL);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static void end_ssh(void *context)
{
    const struct link *link = context;

    if (link->ssh > 0)
        kill(link->ssh, SIGTERM);
}

int link_open(struct link *link, const struct link_options *options, struct error *err)
{
    int down[2] = {-1, -1}, up[2] = {-1, -1};

    *link = (struct link){.options = options, .to_board = -1, .from_board = -1};

    int status = signals_open(&link->signals, err);

    if (status < 0)
        return status;

    int code =
        pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC) ? errno : spawn_ssh(link, down[0], up[1]);

    close(down[0]);
    close(up[1]);
    link->to_board = down[1];
    link->from_board = up[0];
    if (code) {
        status = error_os(err, code, "run ssh");
        if (code == ENOENT)
            error_remedy(err, "Install an ssh client, such as Debian's openssh-client.");
        return status;
    }
    fcntl(link->to_board, F_SETFL, O_NONBLOCK);
    cleanup_register(&link->cleanup, end_ssh, link);
    return 0;
}

static bool wait_for_ssh(struct link *link, uint64_t timeout_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC), deadline = now + timeout_ns;

    for (; waitpid(link->ssh, NULL, WNOHANG) == 0; now = clock_ns(CLOCK_MONOTONIC)) {
        if (now >= deadline)
            return false;
        signals_wait(&link->signals, deadline - now);
    }
    return true;
}

void link_close(struct link *link)
{
    if (link->has_heartbeat) {
        pthread_cancel(link->heartbeat_thread);
        pthread_join(link->heartbeat_thread, NULL);
    }
    close(link->to_board);
    close(link->from_board);
    if (link->ssh > 0 &&
        !wait_for_ssh(link, link->has_answered && !link->is_broken ? SSH_EXIT_TIMEOUT_NS : 0)) {
        end_ssh(link);
        wait_for_ssh(link, SSH_EXIT_TIMEOUT_NS);
    }
    cleanup_cancel(&link->cleanup);
    signals_close(&link->signals);
    buffer_free(&link->inbox.bytes);
}

static int report_closed(struct link *link, struct error *err)
{
    const char *destination = link->options->destination;
    AUTO_FREE string_vec words = {0};
    AUTO_FREE struct buffer line = {0};

    link->is_broken = true;
    if (link->has_answered)
        return error_set(err, ECONNRESET, "the link to %s dropped", destination);
    error_set(err, ECONNREFUSED, "cannot get a shell on %s", destination);
    list_arguments(link->options, &words);
    for (const char **word = words.items; *word; word++)
        text_add_shell_word(&line, *word);
    return error_remedy(err, "Check that `%s` works.", buffer_text(&line));
}

static int report_silence(struct link *link, struct error *err)
{
    link->is_broken = true;
    error_set(err, ETIMEDOUT, "the link to %s dropped: nothing came for %s",
              link->options->destination, format_duration(link->options->timeout_ns).text);
    return error_remedy(err, "If the board was only busy, raise --link-timeout.");
}

static int report_bad_message(struct link *link, struct error *err)
{
    link->is_broken = true;
    error_set(err, EPROTO, "%s sent what perch does not", link->options->destination);
    return error_remedy(err, "Does a login script there print in the background?");
}

/* Only time spent here counts towards the timeout, not time in which our own output blocks. */
static int wait_for(struct link *link, struct pollfd other, struct error *err)
{
    struct pollfd watched[] = {{link->from_board, POLLIN, 0}, {link->signals.fd, POLLIN, 0}, other};
    uint64_t start = clock_ns(CLOCK_MONOTONIC);

    if (link->inbox.bytes.size - link->inbox.taken > 2 * (size_t)MESSAGE_MAX_SIZE)
        return report_bad_message(link, err);
    poll(watched, COUNT_OF(watched), HEARTBEAT_MS);
    link->waited_ns += MIN(clock_ns(CLOCK_MONOTONIC) - start, HEARTBEAT_MS * NS_PER_MS);
    if (watched[0].revents || !link->has_answered || (watched[2].revents & POLLOUT))
        link->waited_ns = 0;
    if (watched[0].revents && !inbox_fill(&link->inbox, link->from_board))
        return report_closed(link, err);
    if (link->waited_ns > link->options->timeout_ns)
        return report_silence(link, err);
    return (watched[1].revents ? (int)signals_take(&link->signals) : 0) |
           (watched[2].revents ? LINK_OTHER_READY : 0);
}

int link_wait(struct link *link, int other_fd, struct error *err)
{
    return wait_for(link, (struct pollfd){other_fd, POLLIN, 0}, err);
}

static int fail_on_stop(int events, struct error *err)
{
    if (events < 0)
        return events;
    return events & SIGNAL_STOP ? error_set(err, EINTR, "interrupted") : 0;
}

int link_write(struct link *link, const void *bytes, size_t size, struct error *err)
{
    const char *next = bytes, *end = next + size;
    int status = 0;

    while (!status && next < end) {
        ssize_t count = write(link->to_board, next, (size_t)(end - next));

        if (count >= 0)
            next += count;
        else if (errno != EAGAIN)
            status = report_closed(link, err);
        else
            status =
                fail_on_stop(wait_for(link, (struct pollfd){link->to_board, POLLOUT, 0}, err), err);
    }
    return status;
}

int link_send(struct link *link, enum message_type type, const void *bytes, size_t size,
              struct error *err)
{
    AUTO_FREE struct buffer message = {0};

    message_append(&message, type, bytes, size);
    return link_write(link, message.bytes, message.size, err);
}

int link_read_line(struct link *link, const char **line, struct error *err)
{
    int status = 0;

    while (!status && !(*line = inbox_take_line(&link->inbox)))
        status = fail_on_stop(link_wait(link, -1, err), err);
    link->has_answered |= !status;
    return status;
}

int link_take_message(struct link *link, struct message *message, struct error *err)
{
    int status;

    while ((status = inbox_take(&link->inbox, message)) > 0 && message->type == MESSAGE_HEARTBEAT)
        continue;
    return status < 0 ? report_bad_message(link, err) : status;
}

int link_read_message(struct link *link, struct message *message, struct error *err)
{
    int status;

    while ((status = link_take_message(link, message, err)) == 0) {
        if ((status = fail_on_stop(link_wait(link, -1, err), err)))
            return status;
    }
    return MIN(status, 0);
}

static void *send_heartbeats(void *context)
{
    static const uint32_t heartbeat[] = {MESSAGE_HEARTBEAT, 0};
    const struct link *link = context;

    while (write(link->to_board, heartbeat, sizeof(heartbeat)) >= 0 || errno == EAGAIN)
        poll(NULL, 0, HEARTBEAT_MS);
    return NULL;
}

int link_start_heartbeat(struct link *link, struct error *err)
{
    int code = thread_start(&link->heartbeat_thread, send_heartbeats, link);

    link->has_heartbeat = !code;
    return code ? error_os(err, code, "start a thread") : 0;
}
