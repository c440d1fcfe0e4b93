/* Runs a command through `perch tether`, and relays its input, output, signals and window size. */
#pragma once

#include "base/io/staged_file.h"
#include "feature/remote/host/board_command.h"
#include "feature/remote/host/link.h"
#include "feature/remote/host/symbol_server.h"

/* The file on the workstation that receives what the board's command writes to its -o. */
struct result_file {
    struct staged_file file; /* the caller opens it if the command has an `output`, and closes it */
    uint64_t size;           /* bytes received; while it is 0, an older file is kept */
};

/*
 * Call it after install_tether. Returns the command's exit status, or -errno. `directory` is where
 * to run on the board, or NULL. If the command `is_live`, `result` replaces an older file as soon
 * as its first bytes arrive. Otherwise it does so when the command ends.
 */
int session_run(struct link *link, const struct board_command *command, const char *directory,
                struct symbol_server *symbols, struct result_file *result, struct error *err);
