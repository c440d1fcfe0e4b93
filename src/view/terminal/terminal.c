#include "view/terminal/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/io/file.h"
#include "view/terminal/terminfo.h"

/* Last, because it defines common words as macros. */
#include <term.h>

enum {
    ESCAPE_WAIT_MS = 100, /* a key's bytes come slowly over a serial line */
    HELD_WARNINGS_SIZE = 8192
};

/* The fatal signals that kernel/signals.h does not handle. */
static const int fatal_signals[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,   SIGBUS,  SIGFPE, SIGSEGV,
                                    SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGSYS};

/* Signal handlers read this. */
static struct {
    SCREEN *curses;
    struct termios modes;
    struct buffer exit_escapes; /* the escapes that endwin would send */
    struct cleanup cleanup;

    int real_stderr, held_stderr;
    size_t warnings_size;
} terminal = {.real_stderr = -1, .held_stderr = -1};

/* Outside `terminal`, whose initialiser would put all these zeros into the binary. */
static char warnings[HELD_WARNINGS_SIZE];

/* Redirects standard error to a pipe. A warning on the screen would be erased by the next draw. */
static void hold_warnings(void)
{
    int ends[2];

    if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return;
    terminal.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (terminal.real_stderr >= 0)
        dup2(ends[1], STDERR_FILENO);
    terminal.held_stderr = ends[0];
    close(ends[1]);
}

static size_t read_warnings(void)
{
    ssize_t got = read(terminal.held_stderr, warnings + terminal.warnings_size,
                       sizeof(warnings) - terminal.warnings_size);
    size_t size = got > 0 ? (size_t)got : 0;

    terminal.warnings_size += size;
    return size;
}

void terminal_take_warnings(struct buffer *text)
{
    size_t size = read_warnings();

    buffer_put(text, warnings + terminal.warnings_size - size, size);
}

static void release_warnings(void)
{
    if (terminal.real_stderr >= 0) {
        dup2(terminal.real_stderr, STDERR_FILENO);
        do {
            file_write_all(STDERR_FILENO, warnings, terminal.warnings_size);
            terminal.warnings_size = 0;
        } while (read_warnings());
        close(terminal.real_stderr);
    }
    if (terminal.held_stderr >= 0)
        close(terminal.held_stderr);
    terminal.real_stderr = terminal.held_stderr = -1;
}

/* Restores the terminal without endwin, which is not async-signal-safe. */
static void restore_from_signal(void *unused)
{
    (void)unused;
    file_write_all(STDOUT_FILENO, terminal.exit_escapes.bytes, terminal.exit_escapes.size);
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
    release_warnings();
}

static void catch_fatal_signals(void)
{
    cleanup_set_last_action(restore_from_signal);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction action;

        if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = cleanup_die}, NULL);
    }
}

static void prepare_exit_escapes(void)
{
    const char *const escapes[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};

    /* The CAN character aborts a half-sent escape sequence. Then go to the last line. */
    buffer_print(&terminal.exit_escapes, "\030\033[999H");
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        /* What follows a $ is a delay, not bytes to send. */
        if (escapes[i])
            buffer_put(&terminal.exit_escapes, escapes[i], strcspn(escapes[i], "$"));
    }
    buffer_print(&terminal.exit_escapes, "\r\n");
}

/* A console with TERM=vt100 is nearly always an emulator, which sends keys that a VT100 lacks. */
static void define_common_keys(void)
{
    static const struct {
        const char *escape;
        int key;
    } keys[] = {
        {"\033[A", KEY_UP},     {"\033[B", KEY_DOWN},   {"\033[C", KEY_RIGHT}, {"\033[D", KEY_LEFT},
        {"\033[5~", KEY_PPAGE}, {"\033[6~", KEY_NPAGE}, {"\033[1~", KEY_HOME}, {"\033[H", KEY_HOME},
        {"\033OH", KEY_HOME},   {"\033[4~", KEY_END},   {"\033[F", KEY_END},   {"\033OF", KEY_END},
        {"\033[Z", KEY_BTAB},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        define_key(keys[i].escape, keys[i].key);
}

int terminal_open(struct error *err)
{
    const char *type = getenv("TERM");

    if (tcgetattr(STDOUT_FILENO, &terminal.modes) != 0)
        return error_os(err, errno, "read the terminal's settings");
    if (!type || !*type)
        type = "vt100";

    /* The types that are not compiled in, such as foot and xterm-kitty, all understand xterm's. */
    terminal.curses = terminfo_new_screen(type) ?: terminfo_new_screen("xterm");
    if (!terminal.curses) {
        error_set(err, ENOTTY, "cannot draw on a terminal of type '%s'", type);
        return error_remedy(err, "Use --stdio.");
    }
    prepare_exit_escapes();
    cleanup_register(&terminal.cleanup, restore_from_signal, NULL);
    catch_fatal_signals();
    hold_warnings();
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    idlok(stdscr, true);
    typeahead(-1);
    define_common_keys();
    set_escdelay(ESCAPE_WAIT_MS);
    curs_set(0);
    return 0;
}

void terminal_close(void)
{
    if (!terminal.curses)
        return;

    /* On a terminal with no alternate screen the picture stays, so clear a line for the prompt. */
    move(LINES - 1, 0);
    clrtoeol();
    refresh();
    endwin();
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes); /* endwin cannot, if the output blocked */
    cleanup_set_last_action(NULL);
    cleanup_cancel(&terminal.cleanup);
    delscreen(terminal.curses);
    terminal.curses = NULL;
    buffer_free(&terminal.exit_escapes);
    release_warnings();
}

/* Swallows the rest of an unknown escape sequence, which would otherwise act as commands. */
static int finish_escape(void)
{
    int next = getch();

    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return PRESS_ESCAPE;
    }
    timeout(ESCAPE_WAIT_MS);
    do
        next = getch();
    while (next >= ' ' && next < '@');
    nodelay(stdscr, true);
    return PRESS_OTHER;
}

int terminal_next_key(void)
{
    static const struct {
        short code;
        short key;
    } keys[] = {
        {ERR, PRESS_NONE},
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_F(1), PRESS_HELP},
        {KEY_ENTER, PRESS_ENTER},
        {'\r', PRESS_ENTER},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\b', PRESS_BACKSPACE},
    };
    int code = getch();

    while (code == KEY_RESIZE)
        code = getch();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].code == code)
            return keys[i].key;
    }
    return code == PRESS_ESCAPE ? finish_escape() : code < KEY_CODE_YES ? code : PRESS_OTHER;
}
