#include "feature/remote/host/session.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/io/stall.h"
#include "base/memory.h"
#include "view/next_command.h"

enum {
    /* This many stop signals are passed on to the board. At the next, we stop waiting for it. */
    MOST_STOPS = 3
};

struct session {
    struct link *link;
    const struct board_command *command;
    struct result_file *result;
    struct symbol_server *symbols;
    bool wants_input;
    int stops;
    int exit_status; /* -1 until it comes */

    bool has_terminal;
    bool is_raw;
    struct termios original_mode;
    struct cleanup cleanup;
};

static bool is_in_background(void)
{
    return isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) != getpgrp();
}

static void restore_terminal(void *context)
{
    const struct session *session = context;

    if (session->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &session->original_mode);
}

/* The board's terminal does the editing. Ctrl-C stays a signal here, to work on a dead link too. */
static void make_terminal_raw(struct session *session)
{
    if (tcgetattr(STDIN_FILENO, &session->original_mode) < 0)
        return;

    struct termios mode = session->original_mode;

    cfmakeraw(&mode);
    mode.c_lflag |= ISIG;
    mode.c_oflag |= OPOST;
    mode.c_cc[VSUSP] = _POSIX_VDISABLE;
    mode.c_cc[VQUIT] = _POSIX_VDISABLE;
    session->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &mode) == 0;
    cleanup_register(&session->cleanup, restore_terminal, session);
}

static int send_window(struct session *session, struct error *err)
{
    struct winsize window = {0};

    if (!session->has_terminal)
        return 0;
    ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    return link_send(session->link, MESSAGE_WINDOW, &window, sizeof(window), err);
}

static void append_text(struct buffer *request, enum message_type type, const char *text)
{
    if (text)
        message_append(request, type, text, strlen(text));
}

static void append_variable(struct buffer *request, const char *name, const char *value)
{
    AUTO_FREE char *setting = value ? string_format("%s=%s", name, value) : NULL;

    append_text(request, MESSAGE_VARIABLE, setting);
}

static int start(struct session *session, const char *directory, struct error *err)
{
    struct link *link = session->link;
    AUTO_FREE struct buffer request = {0};

    append_variable(&request, NEXT_COMMAND_REMOTE_VARIABLE, session->command->typed_as);
    append_text(&request, MESSAGE_ARGUMENT, "perch");
    vec_each (word, &session->command->words)
        append_text(&request, MESSAGE_ARGUMENT, *word);
    append_text(&request, MESSAGE_DIRECTORY, directory);
    if (session->command->prints_names && session->symbols->is_allowed)
        append_text(&request, MESSAGE_OFFER_NAMES, "");
    if (session->has_terminal) {
        append_variable(&request, "TERM", getenv("TERM"));
        append_variable(&request, "NO_COLOR", getenv("NO_COLOR"));
    }
    return link_write(link, request.bytes, request.size, err)
               ?: send_window(session, err)
               ?: link_send(link, MESSAGE_RUN, &link->options->timeout_ns, sizeof(uint64_t), err)
               ?: link_start_heartbeat(link, err);
}

/* Write errors are ignored on standard error, and on a blocked standard output if -o is in use. */
static int show(const struct session *session, int fd, const struct message *message,
                struct error *err)
{
    int status = file_write_all(fd, message->bytes, message->size);
    bool matters = fd == STDOUT_FILENO && !(session->command->output && stall_has_given_up());

    return status < 0 && matters ? error_os(err, -status, "write standard output") : 0;
}

/* Live output replaces an older file when its first bytes come. Other output does so at the end. */
static int write_result(struct session *session, const struct message *message, struct error *err)
{
    struct result_file *result = session->result;
    int status = file_write_all(result->file.fd, message->bytes, message->size);

    if (status < 0)
        return error_os(err, -status, "write %s", result->file.name);
    result->size += message->size;
    return session->command->is_live && result->size ? staged_file_commit(&result->file, err) : 0;
}

static int take(struct session *session, const struct message *message, struct error *err)
{
    switch (message->type) {
    case MESSAGE_WANTS_INPUT:
        session->wants_input = true;
        return 0;
    case MESSAGE_OUTPUT:
        return show(session, STDOUT_FILENO, message, err);
    case MESSAGE_ERRORS:
        return show(session, STDERR_FILENO, message, err);
    case MESSAGE_RESULT:
        return session->command->output ? write_result(session, message, err) : 0;
    case MESSAGE_SYMBOL_REQUEST:
        return symbol_server_take(session->symbols, session->link, message, err);
    case MESSAGE_EXIT:
        session->exit_status = (uint8_t)message_number(message);
        return 0;
    default:
        return 0;
    }
}

static int send_input(struct session *session, struct error *err)
{
    char input[MESSAGE_CHUNK_SIZE];
    ssize_t count = read(STDIN_FILENO, input, sizeof(input));

    if (count < 0 && errno == EAGAIN)
        return 0;
    session->wants_input = false;
    return link_send(session->link, MESSAGE_INPUT, input, count > 0 ? (size_t)count : 0, err);
}

static int send_stop(struct session *session, struct error *err)
{
    uint32_t signal = session->link->signals.stop_signal == SIGINT ? SIGINT : SIGTERM;

    if (++session->stops > MOST_STOPS)
        return error_set(err, EINTR, "interrupted before the board had answered");
    return link_send(session->link, MESSAGE_STOP, &signal, sizeof(signal), err);
}

static int wait_and_send(struct session *session, struct error *err)
{
    int input = session->wants_input && !is_in_background() ? STDIN_FILENO : -1;
    int events = link_wait(session->link, input, err);
    int status = events < 0 ? events : 0;

    if (!status && (events & SIGNAL_STOP))
        status = send_stop(session, err);
    if (!status && (events & SIGNAL_RESIZE))
        status = send_window(session, err);
    if (!status && (events & LINK_OTHER_READY))
        status = send_input(session, err);
    return status;
}

int session_run(struct link *link, const struct board_command *command, const char *directory,
                struct symbol_server *symbols, struct result_file *result, struct error *err)
{
    struct session session = {
        .link = link, .command = command, .result = result, .symbols = symbols, .exit_status = -1};
    struct message message;

    session.has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) &&
                           !is_in_background();
    if (session.has_terminal)
        make_terminal_raw(&session);
    stall_set_deadline(command->duration_ns); /* anew, since logging in and copying took time */

    int status = start(&session, directory, err);

    while (!status && session.exit_status < 0) {
        status = link_take_message(link, &message, err);
        if (status >= 0)
            status = status ? take(&session, &message, err) : wait_and_send(&session, err);
    }
    restore_terminal(&session);
    cleanup_cancel(&session.cleanup);
    if (!status && result->size)
        status = staged_file_commit(&result->file, err);
    return status ?: session.exit_status;
}
