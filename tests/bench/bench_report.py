"""What `report` and `script` cost against perf, and against samply where that is installed."""

import json
import os
import shutil
import sys

import measure
from measure import MB, PERCH_HOST

SAMPLE, FINISHED_ROUND = 9, 68
# Compiled with all its debug information, and so with deep inlining.
REGEX_PROGRAM = r"""
#include <map>
#include <regex>
int main()
{
    std::map<std::string, int> seen;
    for (int i = 0; i < 50000; i++) {
        std::regex pattern("([a-z]+)-([0-9]+)" + std::to_string(i % 10));
        std::smatch match;
        std::string text = "some words and item-" + std::to_string(i);
        if (std::regex_search(text, match, pattern))
            seen[match[2]]++;
    }
    return seen.empty();
}
"""


def compare(figures, name, ours, theirs, time_ratio=None, memory_ratio=None):
    figures.show(f"{name}: CPU time", ours.cpu_s * 1000, "ms", peer=theirs.cpu_s * 1000,
                 at_most=time_ratio and theirs.cpu_s * 1000 * time_ratio)
    figures.show(f"{name}: peak memory", ours.peak_bytes / MB, "MB", peer=theirs.peak_bytes / MB,
                 at_most=memory_ratio and theirs.peak_bytes / MB * memory_ratio)


def cost(program, *words, runs=5):
    return measure.cheapest(program, *words, runs=runs, keep_output=False)


def show_elapsed(figures, name, words, peer, runs):
    (ours, _), (theirs, _) = measure.least_times([PERCH_HOST, *words], peer, runs=runs)
    figures.show(f"{name}: elapsed", ours, "ms", peer=theirs)


def record(capture, *command):
    measure.run("perf", "record", "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf",
                "-o", capture, "--", *command)


def describe(capture):
    info = json.loads(measure.run(PERCH_HOST, "info", "-i", capture, "--format", "json").stdout)
    print(f"{capture.name}: {info['samples']:,} samples in {info['file_size'] / MB:,.0f} MB")
    return info["samples"]


def against_perf(figures, capture):
    """perf is spared inlining, which slows it down. perch-host is not."""
    report = "report", "-i", capture, "--stdio"
    ours = cost(PERCH_HOST, *report, runs=9)
    spared = cost("perf", *report, "--no-inline", runs=3)
    compare(figures, "report", ours, spared, 0.07, 1 / 4)
    compare(figures, "report, both with inlining", ours, cost("perf", *report, runs=1))
    compare(figures, "report, both without", cost(PERCH_HOST, *report, "--no-inline", runs=9),
            spared)
    compare(figures, "script", cost(PERCH_HOST, "script", "-i", capture),
            cost("perf", "script", "-i", capture, "--no-inline", runs=3), 1 / 3)
    show_elapsed(figures, "report", report, ["perf", *report, "--no-inline"], runs=3)
    if shutil.which("samply"):
        samply = "samply", "import", "--save-only", "-o", capture.with_suffix(".json"), capture
        compare(figures, "report, against samply import", ours, cost(*samply, runs=9), 0.5)
        show_elapsed(figures, "report, against samply import", report, samply, runs=9)
    else:
        print("samply is not installed (conda-forge has it): no comparison")
    return ours


def write_tenfold(capture, target):
    """Each round's samples ten times over, so that the stacks stay the same."""
    with open(capture, "rb") as source, open(target, "wb") as out:
        header = bytearray(source.read(104))
        start, size = (int.from_bytes(header[at:at + 8], "little") for at in (40, 48))
        out.write(header + source.read(start - len(header)))
        samples = []
        while source.tell() < start + size:
            record = source.read(8)
            record += source.read(int.from_bytes(record[6:], "little") - 8)
            kind = int.from_bytes(record[:4], "little")
            out.write(record)
            if kind == SAMPLE:
                samples.append(record)
            elif kind == FINISHED_ROUND:
                out.write((b"".join(samples) + record) * 9)
                samples = []
        out.write(b"".join(samples) * 9)
        growth = out.tell() - start - size
        for _ in range(int.from_bytes(header[72:], "little").bit_count()):
            out.write((int.from_bytes(source.read(8), "little") + growth).to_bytes(8, "little"))
            out.write(source.read(8))
        out.write(source.read())
        out.seek(48)
        out.write((size + growth).to_bytes(8, "little"))


def at_ten_times(figures, capture, samples, once):
    tenfold = capture.with_name("tenfold.data")
    write_tenfold(capture, tenfold)
    assert describe(tenfold) == 10 * samples
    compare(figures, "ten times the samples, against one",
            cost(PERCH_HOST, "report", "-i", tenfold, "--stdio", runs=3), once, 10, 1.1)
    tenfold.unlink()


def with_debug_information(figures, folder):
    (folder / "regex.cpp").write_text(REGEX_PROGRAM)
    measure.run("g++", "-O2", "-g", "regex.cpp", "-o", "regex", cwd=folder)
    capture = folder / "regex.data"
    record(capture, folder / "regex")
    describe(capture)
    report = "report", "-i", capture, "--stdio"
    by_line = *report, "--no-children", "-g", "none", "--sort", "srcline"
    for name, words in ("report with inlining", report), ("report by line", by_line):
        compare(figures, name, cost(PERCH_HOST, *words),
                cost("perf", *words, "--inline", runs=1))


def main():
    measure.require_programs("perf", "g++")
    figures = measure.Figures()
    with measure.scratch_folder() as folder:
        # perf fills its build-id cache as it does by default, and every tool may read that.
        measure.ENVIRONMENT["HOME"] = os.fspath(folder)
        capture = folder / "compile.data"
        record(capture, *measure.COMPILE)
        samples = describe(capture)
        at_ten_times(figures, capture, samples, against_perf(figures, capture))
        with_debug_information(figures, folder)
    return figures.status


if __name__ == "__main__":
    sys.exit(main())
