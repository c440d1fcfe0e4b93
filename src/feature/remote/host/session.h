/* Runs a command through `perch tether`, and relays its input, output, signals and window size. */
#pragma once

#include "base/io/staged_file.h"
#include "feature/remote/host/board_command.h"
#include "feature/remote/host/link.h"
#include "feature/remote/host/symbol_server.h"

/* The file on the workstation that receives what the board's command writes to its -o. */
struct result_file {
    struct staged_file file; /* open if the command has an `output` */
    uint64_t size;           /* bytes received; while it is 0, an older file is kept */
};

/* Commits `result` if it got data. Returns the exit status, or -errno. `directory` may be NULL. */
int session_run(struct link *link, const struct board_command *command, const char *directory,
                struct symbol_server *symbols, struct result_file *result, struct error *err);
