"""What `perch watch` costs while nothing happens, and after many incidents."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import MB, PERCH, Figures, process_cpu_s, require_programs, scratch_folder

IDLE_S = 30
INCIDENTS = 400


@contextmanager
def running(*command, **options):
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def watch(folder, *options):
    """At an ordinary priority, so that the benchmark disturbs nothing and needs no root."""
    return running(PERCH, "watch", "-r", 0, "--dir", folder, *options, stderr=subprocess.PIPE)


def memory_bytes(pid, key):
    return int(re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def with_children(pid):
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def family_cpu_s(process):
    if process.poll() is not None:
        sys.exit(f"{process.args} ended early:\n{process.stderr and process.stderr.read()}")
    return sum(map(process_cpu_s, with_children(process.pid)))


def measure_idle(figures, folder, subject):
    cases = {"-p PID": ["-p", subject.pid], "-p NAME, waiting": ["-p", "not-running-yet"],
             "-a": ["-a", "--when", "memory>99%", "--when", "cpu>50 && memory>99%"],
             "-p PID --before 5": ["-p", subject.pid, "--before", 5]}
    with ExitStack() as stack:
        peer = stack.enter_context(
            running("pidstat", "-p", subject.pid, 1, stdout=subprocess.DEVNULL))
        watchers = [stack.enter_context(watch(folder / str(index), *options))
                    for index, options in enumerate(cases.values())]
        time.sleep(2)
        before = [family_cpu_s(process) for process in (peer, *watchers)]
        time.sleep(IDLE_S)
        peer_share, *shares = [(family_cpu_s(process) - start) / IDLE_S * 100
                               for process, start in zip((peer, *watchers), before)]
        for name, watcher, share in zip(cases, watchers, shares):
            is_bound = "--before" not in name
            peak = sum(memory_bytes(pid, "VmHWM") for pid in with_children(watcher.pid))
            figures.show(f"watch {name}: share of a core", share, "%", peer=peer_share,
                         at_most=0.1 if is_bound else None)
            figures.show(f"watch {name}: peak memory", peak / MB, "MB",
                         peer=memory_bytes(peer.pid, "VmHWM") / MB, at_most=2 if is_bound else None)


def measure_soak(figures, folder, subject):
    descriptors, heap = [], []
    with watch(folder / "soak", "-p", subject.pid, "--when", "cpu>=0", "--interval", "10ms",
               "--duration", "1ms", "--cooldown", 0) as watcher:
        for line in watcher.stderr:
            if " saved " in line:
                descriptors.append(len(os.listdir(f"/proc/{watcher.pid}/fd")))
                heap.append(memory_bytes(watcher.pid, "RssAnon"))
            if len(heap) == INCIDENTS:
                break
        else:
            sys.exit(f"the watch ended after {len(heap)} incidents")
    # A reading can catch a descriptor in brief use, and the allocator's size goes round in a cycle
    # of about a hundred incidents: so the least of one and the peak of the other.
    half = INCIDENTS // 2
    figures.show(f"watch: descriptors gained in the last {half} incidents",
                 min(descriptors[-30:]) - min(descriptors[:half]), at_most=0)
    figures.show(f"watch: memory gained in the last {half} incidents",
                 (max(heap[half:]) - max(heap[:half])) / 1000, "kB", at_most=16)


def main():
    require_programs("pidstat")
    figures = Figures()
    print("The peer is `pidstat -p PID 1`.")
    with scratch_folder() as folder, running("sleep", 3600) as subject:
        measure_idle(figures, folder, subject)
        measure_soak(figures, folder, subject)
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
