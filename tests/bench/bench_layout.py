"""`layout` on Lua, SQLite and zstd: the share of accesses with a type, its rightness, and the time.

With -v it lists the accesses that are unknown or wrong. The programs are compiled once.
"""

import sys
from contextlib import closing

from measure import PERCH, PERCH_HOST, Figures, least_times, scratch_folder

import layout_evidence as evidence  # isort: skip
from harness.boards import BoardLease, SharedMachine
from harness.programs import Program
from places import Here
from runner.boards import find_board

# How many times the tests' job, and at what rate: about 20,000 samples, as in five seconds at the
# default rate.
LENGTHS = {"native": (2, 10000), "aarch64": (3, 20000), "armv7": (3, 20000)}


def show_doubt(kind, function, row, operands):
    print(f"  {row['samples']} {kind} in {function} at {row['address']}: {row['mnemonic']} "
          f"{row['operands']}; {row['access']['type']} {row['access']['field']}; {operands}")


def measure(figures, name, arch, machine):
    program, capture = evidence.record(name, arch, machine, *LENGTHS[arch])
    samples = evidence.count_samples(program, capture, show_doubt if "-v" in sys.argv else None)
    title = f"{name}, {arch}"
    figures.show(f"{title}: samples on accesses", samples.total())
    figures.show(f"{title}: on the stack or constants",
                 100 * (samples["stack"] + samples["constant"]) / samples.total(), "%")
    figures.show(f"{title}: typed", 100 * evidence.typed_share(samples), "%", at_least=80)
    figures.show(f"{title}: of those, checked", 100 * evidence.checked_share(samples), "%")
    figures.show(f"{title}: of those, right", 100 * evidence.right_share(samples), "%", at_least=98)
    (ours, our_cpu), (report, its_cpu) = least_times(
        *([PERCH_HOST, command, "--stdio", "-i", capture, "--symbols", program.path.parent]
          for command in ("layout", "report")), runs=15)
    figures.show(f"{title}: elapsed", ours, "ms", peer=report, at_most=2 * report)
    figures.show(f"{title}: CPU time", our_cpu, "ms", peer=its_cpu, at_most=2 * its_cpu)


def main():
    figures = Figures()
    with scratch_folder() as folder:
        for name in evidence.JOBS:
            measure(figures, name, "native", Here(Program(PERCH, folder)))
        for board, arch in ("a53", "aarch64"), ("a7", "armv7"):
            with closing(SharedMachine(find_board(board))) as machine:
                for name in evidence.JOBS:
                    measure(figures, name, arch, BoardLease(machine, folder))
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
