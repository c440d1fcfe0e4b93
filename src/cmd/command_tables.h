/*
 * Defines `commands` and `peer_commands` from the build's list. A main file includes it once, after
 * defining BOARD_COMMAND and HOST_COMMAND: one as OWN_COMMAND, the other as PEER_COMMAND.
 */
#pragma once

#include "cmd/command.h"

#define SHARED_COMMAND OWN_COMMAND

#define OWN_COMMAND(name) extern const struct command command_##name;
#define PEER_COMMAND(name)
#include "command_list.h"
#undef OWN_COMMAND

#define OWN_COMMAND(name) &command_##name,
static const struct command *const commands[] = {
#include "command_list.h"
    NULL,
};
#undef OWN_COMMAND
#undef PEER_COMMAND

#define OWN_COMMAND(name)
#define PEER_COMMAND(name) #name,
static const char *const peer_commands[] = {
#include "command_list.h"
    NULL,
};
