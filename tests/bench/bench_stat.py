"""What `stat` itself costs, beside perf: `stat -e task-clock true`."""

import sys

from measure import MB, PERCH, Figures, least_times, require_programs, run

from harness.workloads import build_workload

RUNS = 200
SHARE_OF_PERFS_TIME = 0.12
PEAK_MB = 2


def peak_mb(words):
    """Through GNU time, since a child of Python would inherit Python's peak."""
    return int(run("time", "-f", "%M", *words).stderr.split()[-1]) * 1024 / MB


def show_floor(figures):
    """Linked with perch's own musl, which starts sooner than glibc."""
    sysroot = PERCH.parent / "sysroot"
    bare = build_workload("bare_stat", static=True, flags=[
        "-D_GNU_SOURCE", "-isystem", sysroot / "include", f"-B{sysroot}/lib", f"-L{sysroot}/lib"])
    (_, ours), (_, theirs) = least_times([bare.stripped, "true"],
                                         "perf stat -e task-clock true".split(), runs=RUNS)
    figures.show("its system calls alone: CPU", ours, "ms", peer=theirs)


def main():
    require_programs("perf", "time")
    figures = Figures()
    for events, is_required in (["-e", "task-clock"], True), ([], False):
        name = " ".join(["stat", *events, "true"])
        commands = [[str(tool), *name.split()] for tool in (PERCH, "perf")]
        for kind, ours, theirs in zip(["elapsed", "CPU"], *least_times(*commands, runs=RUNS)):
            figures.show(f"{name}: {kind}", ours, "ms", peer=theirs,
                         at_most=SHARE_OF_PERFS_TIME * theirs)
        figures.show(f"{name}: peak memory", peak_mb(commands[0]), "MB", peer=peak_mb(commands[1]),
                     at_most=PEAK_MB if is_required else None)
    show_floor(figures)
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
