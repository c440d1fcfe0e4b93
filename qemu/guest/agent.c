/*
 * Process 1 of an emulated board: runs the shell commands that arrive on a virtio serial port,
 * one at a time, and sends back their output and status. runner/agent.py is the other end.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Followed by the script, then by its standard input. */
struct request {
    uint32_t user;
    uint32_t script_size;
    uint32_t input_size;
};

/* Output is followed by `value` bytes; a status is the value itself, and ends the answer. */
struct reply {
    uint32_t kind;
    uint32_t value;
};

enum {
    REPLY_STATUS,
    REPLY_STDOUT,
    REPLY_STDERR
};
enum {
    CHUNK_SIZE = 32768,
    SIGNAL_STATUS_BASE = 128
};

static int checked(int result, const char *action)
{
    if (result < 0)
        err(1, "%s", action);
    return result;
}

static void read_all(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        int count = checked(read(fd, (char *)data + done, size - done), "read");
        if (count == 0)
            errx(1, "the workstation hung up");
        done += count;
    }
}

static void write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += checked(write(fd, (const char *)data + done, size - done), "write");
}

static void copy_bytes(int from, int to, size_t size)
{
    char chunk[CHUNK_SIZE];

    while (size > 0) {
        size_t count = size < sizeof(chunk) ? size : sizeof(chunk);
        read_all(from, chunk, count);
        write_all(to, chunk, count);
        size -= count;
    }
}

static void reply_send(int port, uint32_t kind, uint32_t value)
{
    write_all(port, &(struct reply){kind, value}, sizeof(struct reply));
}

/* Sends what the pipe holds now, and so ends even if a background process keeps writing. */
static void output_forward(int pipe, int port, uint32_t kind)
{
    int size;

    checked(ioctl(pipe, FIONREAD, &size), "measure a pipe");
    if (size > 0) {
        reply_send(port, kind, size);
        copy_bytes(pipe, port, size);
    }
}

static int input_receive(int port, size_t size)
{
    if (size == 0)
        return checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");

    int input = checked(memfd_create("input", MFD_CLOEXEC), "create the input");
    copy_bytes(port, input, size);
    lseek(input, 0, SEEK_SET);
    return input;
}

static _Noreturn void script_exec(const char *script, uid_t user, const int streams[3])
{
    char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                           user ? "HOME=/home/user" : "HOME=/root", NULL};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    if (setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0)
        execle("/bin/sh", "sh", "-c", script, NULL, environment);
    err(126, "start the shell");
}

/* Reaps orphans too. True once `child` has ended. */
static bool children_reap(int signals, pid_t child, uint32_t *exit_status)
{
    struct signalfd_siginfo info;
    bool ended = false;
    int status;

    read_all(signals, &info, sizeof(info));
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != child)
            continue;
        ended = true;
        *exit_status =
            WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
    }
    return ended;
}

static uint32_t script_run(int port, int signals, const char *script, uid_t user, int input)
{
    int out[2], error[2];
    uint32_t status = 0;

    checked(pipe2(out, O_CLOEXEC) | pipe2(error, O_CLOEXEC), "create pipes");
    /* So that the script can open /dev/stdout and /dev/stderr. */
    checked(fchown(out[1], user, user) | fchown(error[1], user, user), "hand over pipes");
    pid_t child = checked(fork(), "fork");
    if (child == 0)
        script_exec(script, user, (int[]){input, out[1], error[1]});

    /* The write ends stay open here, so that poll never reports a hang-up. */
    struct pollfd waits[] = {{signals, POLLIN, 0}, {out[0], POLLIN, 0}, {error[0], POLLIN, 0}};
    for (bool ended = false; !ended;) {
        checked(poll(waits, 3, -1), "poll");
        ended = waits[0].revents && children_reap(signals, child, &status);
        output_forward(out[0], port, REPLY_STDOUT);
        output_forward(error[0], port, REPLY_STDERR);
    }
    for (int end = 0; end < 2; end++) {
        close(out[end]);
        close(error[end]);
    }
    return status;
}

static void request_serve(int port, int signals)
{
    struct request request;

    read_all(port, &request, sizeof(request));
    char *script = calloc(request.script_size + 1, 1);
    if (!script)
        err(1, "store the script");
    read_all(port, script, request.script_size);
    int input = input_receive(port, request.input_size);

    uint32_t status = script_run(port, signals, script, request.user, input);
    close(input);
    free(script);
    reply_send(port, REPLY_STATUS, status);
}

int main(int argc, char **argv)
{
    sigset_t child_ended;

    if (argc != 2)
        errx(2, "usage: agent PORT");
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, NULL);
    int signals = checked(signalfd(-1, &child_ended, SFD_CLOEXEC), "signalfd");
    int port = checked(open(argv[1], O_RDWR | O_CLOEXEC), argv[1]);

    reply_send(port, REPLY_STATUS, 0); /* the board is up */
    for (;;)
        request_serve(port, signals);
}
