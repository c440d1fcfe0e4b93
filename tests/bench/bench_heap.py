"""What `heap record` costs, beside heaptrack, in CPU time of the whole process tree."""

import shutil
import sys
from statistics import median

from bench_record_crowds import LOADER, build
from measure import (CHECKOUT, MB, PERCH, Figures, cheapest, require_programs, run,
                     scratch_folder)

WORKLOADS = {
    "Lua": ["lua5.4", CHECKOUT / "tests/workloads/trees.lua"],
    "SQLite": ["sqlite3", ":memory:", f".read {CHECKOUT}/tests/workloads/orders.sql"],
}
SHARE_OF_HEAPTRACKS_TIME = 0.5
SAMPLED_SLOWDOWN_PERCENT = 15
TURNS = 41
BYTES_PER_BLOCK, FIXED_MB = 32, 16
HOARD = "local all = {{}} for i = 1, {} do all[i] = {{}} end"
LIBRARY = "#include <stdlib.h>\nvoid *block; void spin(void) { block = malloc(10); }"
LIBRARIES, LARGEST_GROWTH = 300, 15


def time_workload(figures, name, command, folder):
    record = [PERCH, "heap", "record", "-o", "ours"]
    # Each against its neighbour, since the machine's speed drifts by more than the difference.
    turns = [[run(*words, *command, cwd=folder).cpu_s
              for words in ([], [*record, "--sample", "512K"])] for _ in range(TURNS)]
    alone = min(plain for plain, _ in turns)
    slowdown = median(sampled / plain for plain, sampled in turns) - 1
    exact = cheapest(*record, *command, cwd=folder).cpu_s
    peer = cheapest("heaptrack", "-o", "peer", *command, cwd=folder).cpu_s
    figures.show(f"{name}: exact, time added", exact - alone, "s", peer=peer - alone,
                 at_most=SHARE_OF_HEAPTRACKS_TIME * (peer - alone))
    figures.show(f"{name}: --sample 512K, slowdown", 100 * slowdown, "%",
                 at_most=SAMPLED_SLOWDOWN_PERCENT)
    theirs = next(folder.glob("peer.*")).stat().st_size / 1000
    figures.show(f"{name}: capture", (folder / "ours").stat().st_size / 1000, "kB", peer=theirs,
                 at_most=theirs)


def time_libraries(figures, folder):
    library = build(folder / "library", LIBRARY, "-shared", "-fPIC", "-Wl,--build-id=none")
    copies = [shutil.copy(library, folder / f"lib{i}.so") for i in range(10 * LIBRARIES)]
    record = [PERCH, "heap", "record", build(folder / "loader", LOADER)]
    few, many = (cheapest(*record, *paths, cwd=folder).cpu_s
                 for paths in (copies[:LIBRARIES], copies))
    figures.show(f"{LIBRARIES} libraries, loaded one by one", few, "s")
    figures.show("ten times the libraries", many, "s", at_most=LARGEST_GROWTH * few)


def main():
    require_programs("heaptrack", "lua5.4", "sqlite3")
    figures = Figures()
    with scratch_folder() as folder:
        for name, command in WORKLOADS.items():
            time_workload(figures, name, command, folder)
        time_libraries(figures, folder)
        for blocks in 400_000, 4_000_000:
            cost = run(PERCH, "heap", "record", "lua5.4", "-e",
                       HOARD.format(blocks) + " os.exit(true, false)", cwd=folder)
            figures.show(f"{blocks:,} live blocks: recorder's memory", cost.own_private_bytes / MB,
                         "MB", at_most=FIXED_MB + BYTES_PER_BLOCK * blocks / MB)
            figures.show(f"{blocks:,} live blocks: recorder's CPU", cost.own_cpu_s, "s")
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
