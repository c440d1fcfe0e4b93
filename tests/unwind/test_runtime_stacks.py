"""Stacks that a language's runtime makes odd: fibres, exceptions, Go, and generated code."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import BUILD
from harness.workloads import SOURCES
from known_chains import NO_TABLES
from manual import recipe
from places import count, debian_program, only
from runner.cache import cached
from runner.tools import program_identity, run_tool


@pytest.mark.parametrize("flags", ["", NO_TABLES], ids=["tables", "no-tables"])
def test_a_fibres_stack_is_complete_at_its_start(place, workload, flags):
    program = workload("fibres", place.arch, flags)
    place.put(program.stripped)
    closing = place.record(f"./fibres {30_000_000 if place.is_here else 3_000_000}").stderr
    assert "in libc" not in closing
    for options in [], place.sysroot:
        verdict = place.stacks("--symbols", program.symbols, *options)
        in_fibres = count(verdict, "^[^;]+;fibre_main;take_turn;spin$")
        in_main = count(verdict, ";main;spin$")
        assert in_fibres + in_main == count(verdict, "spin$") and in_fibres > 20 and in_main > 20
        assert verdict.quality["complete"] >= verdict.total - 2


CALLERS = ["main", "rethrower", "guarded", "plain", "thrower"]


def is_true_chain(names):
    own = [name for name in (name.removesuffix(".cold") for name in names) if name in CALLERS]
    return "main" not in own or own == CALLERS[:len(own)]


@pytest.mark.parametrize("place, flags", [
    ("a7", "-O2"), ("a7", "-O0"), ("a7", "-marm -O0 -static"), ("a53", "-O2"), ("here", "-O2"),
], indirect=["place"])
def test_samples_during_a_throw_reach_main(place, workload, flags):
    program = workload("throwing", place.arch, flags)
    place.put(program.stripped)
    place.record(f"./throwing {20000 if place.is_here else 1000}", period=40009)
    verdict = place.stacks("--symbols", program.symbols, *place.sysroot)
    throwing = count(verdict, "_Unwind_")
    assert throwing > 200 and count(verdict, ";main(.cold)?;.*_Unwind_") >= 0.98 * throwing
    rootless = verdict.total - count(verdict, "^(_start|_dl_start_user|ld-linux)")
    assert verdict.quality["complete"] <= verdict.total - rootless
    # For a few instructions the saved registers are half the thrower's and half the handler's.
    assert sum(samples for names, samples in verdict.stacks.items()
               if not is_true_chain(names)) <= 0.015 * throwing


GO_ARCHES = {"native": [], "aarch64": ["GOARCH=arm64"], "armv7": ["GOARCH=arm", "GOARM=7"]}


def build_gopher(arch, *flags):
    """The stripped program, and in symbols/ the same code with its DWARF."""
    def build(folder):
        (folder / "symbols").mkdir()
        for output, stripping in ("gopher", "-s -w"), ("symbols/gopher", ""):
            run_tool("env", "CGO_ENABLED=0", f"GOCACHE={BUILD / 'workloads/go-cache'}",
                     *GO_ARCHES[arch], "go", "build", *flags, f"-ldflags={stripping} -B 0x0123abcd",
                     "-o", folder / output, SOURCES / "gopher.go")

    return cached(f"gopher-{arch}", [program_identity("go"), flags, SOURCES / "gopher.go"], build,
                  root=BUILD / "workloads")


def test_stripped_go_has_names_stacks_and_lines(place, perch_host):
    built = build_gopher(place.arch)
    place.put(built / "gopher")
    closing = place.record("./gopher", period=200003).stderr
    verdict = place.stacks()
    work = "main.outer;main.middle;main.crunch$"
    starts = ["runtime.goexit;main.main.func1", "runtime.goexit;runtime.main;main.main",
              # 32-bit ARM has no frame pointers, and Go 1.19 loses arm64's when a stack grows.
              "runtime.goexit;runtime.main;main.main;main.large" if place.is_here else
              ".*main.main;main.large"]
    counts = [count(verdict, f"^{start};{work}") for start in starts]
    assert sum(counts) == count(verdict, "main.crunch$") >= 0.8 * verdict.total and min(counts) > 5
    explained = perch_host("info", "-i", place.capture).stdout
    assert not re.search(r" -f[a-z]|\.cfi", closing + explained)
    assert ("the copy of the stack ran out" in explained) or place.arch != "armv7"

    def lines(symbols):
        report = perch_host("report", "-i", place.capture, "--sort", "symbol,srcline", "--format",
                            "json", "--no-children", "--symbols", symbols).json()
        return {(entry["symbol"], entry["line"]): entry["samples"]
                for entry in report["entries"] if entry["file"] == str(SOURCES / "gopher.go")}

    from_table = lines(built / "gopher")
    assert from_table == lines(built / "symbols/gopher")
    source = (SOURCES / "gopher.go").read_text().splitlines()
    (inlined,) = (number for number, line in enumerate(source, 1) if "the inlined line" in line)
    assert from_table["main.mix", inlined] > 0


@only("a53")
@pytest.mark.parametrize("suite", ["bullseye", "trixie"], ids=["go-1.15", "go-1.24"])
def test_debians_go_programs_of_older_and_newer_formats(place, suite):
    place.put(debian_program(suite, place.arch, ["gron"], ["usr/bin/gron"]) / "usr/bin/gron")
    place.machine.write("in.json", json.dumps([{"key": number} for number in range(1500)]))
    place.record("./gron in.json >/dev/null", before="GOGC=off")
    verdict = place.stacks()
    assert count(verdict, "^runtime.goexit;runtime.main;main.main;main.gron;") > 0.7 * verdict.total
    assert not count(verdict, r"gron\+0x.*main\.")
    assert verdict.quality["complete"] >= 0.85 * verdict.total


PYTHON_PACKAGES = ["python3.13-minimal", "libpython3.13-minimal", "libc6", "libexpat1", "zlib1g"]
PYTHON_FILES = ["usr/bin/python3.13", "usr/lib/python3.13/encodings/*",
                "usr/lib/python3.13/linecache.py",
                "usr/lib/*-gnu/ld-linux*",
                *(f"usr/lib/*-gnu/lib{name}.so.*" for name in ("c", "m", "z", "expat"))]
PYTHON_SCRIPT = """
def crunch(n):
    total = 0
    for i in range(n):
        total += i * i
def middle(): crunch(2000)
def outer():
    for _ in range({}): middle()
outer()
"""


def python_interpreter(place):
    """Debian 12's Python has no trampolines, so this is Debian 13's, with its own C library."""
    place.put(debian_program("trixie", place.arch, PYTHON_PACKAGES, PYTHON_FILES) / "usr", "usr")
    return "usr/lib/*-gnu/ld-linux* --library-path usr/lib/*-gnu usr/bin/python3.13 -S"


def python_command(place, option):
    script = PYTHON_SCRIPT.format(1500 if place.is_here else 60)
    return f"sh -c 'echo $$; exec {python_interpreter(place)} -X {option} -c \"$0\"' '{script}'"


def remove_lists(pid):
    for path in f"/tmp/perf-{int(pid)}.map", f"/tmp/jit-{int(pid)}.dump":
        Path(path).unlink(missing_ok=True)


def assert_python_stacks(verdict):
    inside = count(verdict, "py::crunch")
    assert inside > 0.5 * verdict.total
    assert count(verdict, "Py_BytesMain;.*py::outer.*py::middle.*py::crunch") >= 0.98 * inside
    assert verdict.quality["complete"] >= 0.95 * verdict.total


@only("here", "a53")
@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_stacks_pass_pythons_trampolines(place, option):
    pid = place.record(python_command(place, option), period=300007, before="PYTHONHOME=usr").stdout
    if place.is_here:
        remove_lists(pid)
    assert_python_stacks(place.stacks())


@only("here")
@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_perfs_stack_copies_pass_them_without_the_code(place, perf, option):
    pid = place.machine.run(
        "PYTHONHOME=usr perf record -q -o perf.data -N --no-bpf-event -e cpu-clock:u -F 499 "
        f"--call-graph dwarf,16384 -m 32M {python_command(place, option)}").stdout
    place.capture = perf.folder / "perf.data"
    verdict = place.stacks()
    remove_lists(pid)
    assert_python_stacks(verdict)


JAVASCRIPT = """
function crunch(n) { let t = 0; for (let i = 0; i < n; i++) t = (t + i * i) % 1009; return t; }
function middle() { return [100000].map(crunch)[0] + 1; }
function outer() { for (let i = 0; i < 400; i++) middle(); }
outer();
"""


@only("here")
def test_nodes_functions_are_named_from_its_jitdump(place):
    place.record(f"node --perf-prof --interpreted-frames-native-stack --no-turbo-inlining "
                 f"-e '{JAVASCRIPT}'")
    for dump in place.machine.folder.glob("jit-*.dump"):
        os.remove(dump)
    verdict = place.stacks()
    inside = count(verdict, r"\*crunch")
    assert inside > 0.3 * verdict.total
    assert count(verdict, r"node::Start;.*middle.*Builtins_ArrayMap;.*\*crunch") >= 0.95 * inside


@only("here")
@pytest.mark.slow
def test_the_manuals_lines_for_python_and_node(place, perch_host, tmp_path):
    (tmp_path / "app.py").write_text(PYTHON_SCRIPT.format(1500))
    (tmp_path / "app.js").write_text(JAVASCRIPT)
    (tmp_path / "python3").write_text(
        f'#!/bin/sh\necho $$; PYTHONHOME=usr exec {python_interpreter(place)} "$@"\n')
    (tmp_path / "python3").chmod(0o755)
    for line, name in zip(recipe("jit"), ["py::crunch", "app.js"], strict=True):
        if pid := place.machine.run(f"PATH=$PWD:$PATH; {line}").stdout:
            remove_lists(pid)
        assert name in perch_host("report", "--no-children", "-g", "callee").stdout
