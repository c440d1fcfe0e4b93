#include "cmd/board/lock_recording.h"
#include "cmd/program.h"

#define BOARD_COMMAND OWN_COMMAND
#define HOST_COMMAND PEER_COMMAND
#include "cmd/command_tables.h"

static const struct program program = {
    .name = "perch",
    .summary = "a profiler for embedded Linux",
    .commands = commands,
    .peer_name = "perch-host",
    .peer_place = "the workstation",
    .peer_commands = peer_commands,
    .record_locks = lock_recording_run_briefly,
};

int main(int argc, char **argv)
{
    return program_run(&program, argc, argv);
}
