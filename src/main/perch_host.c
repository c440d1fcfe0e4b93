#include <sys/mman.h>

#include "cli/host/project_file.h"
#include "cli/program.h"
#include "kernel/proc/memory_room.h"
#include "symbols/debug_reader.h"
#include "view/annotator.h"

#define OWN_COMMANDS "main/host_commands.h"
#define PEER_COMMANDS "main/board_commands.h"
#include "main/command_tables.h"

static const struct program program = {
    .name = "perch-host",
    .summary = "turns captures from a board into names, lines and pictures",
    .commands = commands,
    .peer_name = "perch",
    .peer_place = "the board",
    .peer_commands = peer_commands,
    .debug_reader = &host_debug_reader,
    .annotator = &host_annotator,
    .read_project_file = project_file_read,
};

/* From mimalloc.h, which only this program's sysroot has. */
bool mi_manage_os_memory(void *start, size_t size, bool is_committed, bool is_large, bool is_zero,
                         int numa_node);

/* With small pages, a sixth of a report's time goes to page faults. */
static void use_huge_pages(void)
{
    const size_t size = 256 * MIB, alignment = 32 * MIB; /* each thread takes a segment of that */
    char *start = mmap(NULL, size + alignment, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start == MAP_FAILED)
        return;
    start += -(uintptr_t)start % alignment;
    madvise(start, size, MADV_HUGEPAGE);
    /* mimalloc gives freed pages back only if it has committed them itself. */
    mi_manage_os_memory(start, size, false, false, true, -1);
}

int main(int argc, char **argv)
{
    if (!memory_addresses_are_limited())
        use_huge_pages();
    return program_run(&program, argc, argv);
}
