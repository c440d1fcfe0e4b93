"""`perch record -g` beside perf's DWARF modes: complete stacks, size, CPU time, memory, losses."""

import json
import math
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from measure import (CHECKOUT, COMPILE, ENVIRONMENT, MB, PERCH, PERCH_HOST, Figures, least_times,
                     record_compile, require_programs, run, scratch_folder)
from known_chains import Build

RUNS = 5
ATTACH_S = 3
# perf's report is the judge of its own stacks: these names are at the root of every thread here.
ROOTS = ("__libc_start_", "_dl_start")


def facts_of(capture):
    return json.loads(run(PERCH_HOST, "info", "--format", "json", "-i", capture).stdout)


def bytes_a_sample(capture):
    return capture.stat().st_size / facts_of(capture)["samples"]


def perf_complete_percent(capture):
    script = run("perf", "script", "-i", capture, "-F", "comm,ip,sym", "--no-inline",
                 "--no-demangle", "--max-stack", 4096).stdout
    samples = [sample for sample in script.split("\n\n") if sample.strip()]
    return 100 * sum(any(root in sample for root in ROOTS) for sample in samples) / len(samples)


def compare_stacks(figures, folder):
    """Both sample one process: the share of stacks too deep for any copy differs between runs."""
    ours, theirs = folder / "together.data", folder / "together-perf.data"
    workload = subprocess.Popen(["sh", "-c", f'sleep {ATTACH_S}; exec "$@"', "sh", *COMPILE],
                                env=ENVIRONMENT)
    record = ["record", "-e", "cpu-clock", "-F", 999, "-p", workload.pid]
    with ThreadPoolExecutor() as pool:
        recorders = [pool.submit(run, PERCH, *record, "-g", "-o", ours),
                     pool.submit(run, "perf", "--buildid-dir", folder / "build-ids", *record, "-z",
                                 "--call-graph", "dwarf,65528", "-o", theirs)]
        workload.wait()
        for recorder in recorders:
            recorder.result()
    facts = facts_of(ours)
    if not math.isclose(facts["samples"], facts_of(theirs)["samples"], rel_tol=0.05):
        sys.exit("the recorders did not both sample the whole compile: use an idle machine")
    peer = perf_complete_percent(theirs)
    figures.show("complete stacks, against dwarf,65528",
                 100 * facts["stacks"]["complete"] / facts["samples"], "%", peer=peer,
                 at_least=peer)


def compare_on_compile(figures, folder):
    ours, theirs, deepest = (folder / name for name in ("perch.data", "perf.data", "deepest.data"))
    rounds = [(run(*COMPILE), record_compile(PERCH, ours, "-g"),
               record_compile("perf", theirs, "--call-graph", "dwarf"),
               record_compile(PERCH, folder / "fp.data", "--call-graph", "fp"))
              for _ in range(RUNS)]
    deepest_cost = record_compile("perf", deepest, "-z", "--call-graph", "dwarf,65528")
    alone, perch, perf, without_unwinding = zip(*rounds)

    figures.show("bytes a sample", bytes_a_sample(ours), peer=bytes_a_sample(theirs), at_most=36)
    cpu_ms, peer = (1000 * min(cost.own_cpu_s for cost in costs) for costs in (perch, perf))
    figures.show("recorder's CPU time", cpu_ms, "ms", peer=peer, at_most=0.35 * peer)
    figures.show("the same with --call-graph fp, which unwinds nothing",
                 1000 * min(cost.own_cpu_s for cost in without_unwinding), "ms", peer=peer)
    [(_, kallsyms_ms)] = least_times(["cat", "/proc/kallsyms"], runs=RUNS)
    figures.show("cat /proc/kallsyms", kallsyms_ms, "ms", peer=peer)
    figures.show("recorder's CPU time, against -z dwarf,65528", cpu_ms, "ms",
                 peer=1000 * deepest_cost.own_cpu_s)
    figures.show("recorder's private memory", max(cost.own_private_bytes for cost in perch) / MB,
                 "MB", peer=max(cost.own_private_bytes for cost in perf) / MB, at_most=12)
    unrecorded = min(cost.cpu_s for cost in alone)
    figures.show("workload's CPU time, as a multiple of its own",
                 min(cost.children_cpu_s for cost in perch) / unrecorded, "x",
                 peer=min(cost.children_cpu_s for cost in perf) / unrecorded)


def count_losses(figures, folder):
    if os.geteuid():
        print("lost samples: not measured, since the figure is stated for root")
        return
    every_core = f"{shlex.join(map(str, COMPILE))} & " * len(os.sched_getaffinity(0)) + "wait"
    run(PERCH, "record", "-g", "-e", "cpu-clock", "-F", 4000, "-o", folder / "busy.data", "--",
        "sh", "-c", every_core)
    figures.show("lost samples at 4 kHz, every core busy", facts_of(folder / "busy.data")["lost"],
                 at_most=0)


def compare_on_stripped_armv7(figures, folder):
    build = Build("armv7", "-mthumb -O2")
    sampled = f"-e cycles:u -c 200003 ./known_chains 40 {' '.join(build.scenes)}"
    run(CHECKOUT / "qemu/run", "--board", "a7",
        *(word for path in build.files().values() for word in ("--put", path)),
        "--get", "ours.data", "--get", "theirs.data", "-o", folder,
        f"perch record -o ours.data -g {sampled} && "
        f"perf record -o theirs.data --no-bpf-event --call-graph dwarf {sampled}")
    peer = bytes_a_sample(folder / "theirs.data")
    figures.show("bytes a sample, stripped armv7", bytes_a_sample(folder / "ours.data"), peer=peer,
                 at_most=peer / 20)


def main():
    require_programs("perf", "g++")
    figures = Figures()
    with scratch_folder() as folder:
        for measure in compare_stacks, compare_on_compile, count_losses, compare_on_stripped_armv7:
            measure(figures, folder)
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
