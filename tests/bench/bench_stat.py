"""What `stat` itself costs, beside perf: `stat -e task-clock true`."""

import os
import sys
import time

from measure import MB, PERCH, Figures, require_programs, run

RUNS = 200
SHARE_OF_PERFS_TIME = 0.2
PEAK_MB = 2


def timed(words):
    """Wall and CPU milliseconds. Spawned directly, since a run is too short to be polled."""
    start = time.perf_counter()
    pid = os.posix_spawnp(words[0], words, os.environ,
                          file_actions=[(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)])
    _, status, usage = os.wait4(pid, 0)
    if status:
        sys.exit(f"{' '.join(words)} failed")
    return 1000 * (time.perf_counter() - start), 1000 * (usage.ru_utime + usage.ru_stime)


def peak_mb(words):
    """Through GNU time, since a child of Python would inherit Python's peak."""
    return int(run("time", "-f", "%M", *words).stderr.split()[-1]) * 1024 / MB


def main():
    require_programs("perf", "time")
    figures = Figures()
    for events, is_required in (["-e", "task-clock"], True), ([], False):
        name = " ".join(["stat", *events, "true"])
        commands = [[str(tool), *name.split()] for tool in (PERCH, "perf")]
        turns = [[timed(words) for words in commands] for _ in range(RUNS)]
        for index, kind in enumerate(["elapsed", "CPU"]):
            # Other work on the machine only ever adds to a time.
            ours, theirs = (min(turn[tool][index] for turn in turns) for tool in (0, 1))
            figures.show(f"{name}: {kind}", ours, "ms", peer=theirs,
                         at_most=SHARE_OF_PERFS_TIME * theirs if is_required else None)
        figures.show(f"{name}: peak memory", peak_mb(commands[0]), "MB", peer=peak_mb(commands[1]),
                     at_most=PEAK_MB if is_required else None)
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
