"""The stacks of real programs are the same without their unwind tables as with them."""

import platform
import shutil
import subprocess

import pytest
from harness.boards import QUICK_PERF_RECORD
from harness.source_programs import RECIPES, build_source_program, unpack
from harness.workloads import SOURCES, TOOL_PREFIXES

COPY_STACKS = "--call-graph dwarf,16384 -m 16M"
WITHOUT_TABLES = ["--strip-all", "-R", ".eh_frame", "-R", ".eh_frame_hdr"]


def read_stacks(perch_host, *options):
    text = perch_host("script", "-F", "ip", "--no-inline", *options).stdout
    quality = perch_host("info", "--format", "json", *options).json()["stacks"]
    return text.strip().split("\n\n"), quality


def assert_same(from_tables, from_guesses):
    (true_stacks, _), (stacks, quality) = from_tables, from_guesses
    wrong = [pair for pair in zip(true_stacks, stacks, strict=True) if pair[0] != pair[1]]
    assert quality["guessed"] > 0.9 * len(stacks) > 100
    assert len(wrong) <= 0.01 * len(stacks), wrong[:3]


def compare_on(board, perch_host, path, job, period):
    stripped = perch_host.folder / "stripped" / path.name
    stripped.parent.mkdir()
    subprocess.run([f"{TOOL_PREFIXES[board.arch]}objcopy", *WITHOUT_TABLES, path, stripped],
                   check=True)
    board.put(stripped)
    board.put(SOURCES / "assorted.lua")
    board.run(f"{QUICK_PERF_RECORD} --buildid-mmap {COPY_STACKS} -e cycles:u -c {period} "
              f"./{path.name} {job}")
    options = "-i", board.get("perf.data"), "--sysroot", board.sysroot, "--symbols"
    stacks, quality = from_tables = read_stacks(perch_host, *options, path)
    # On 32-bit ARM, much of the C library is guessed in both.
    assert quality["complete"] >= 0.997 * len(stacks)
    assert_same(from_tables, read_stacks(perch_host, *options, stripped))


@pytest.mark.parametrize("name", ["a53", "a7"])
@pytest.mark.parametrize("program, job, period", [
    ("lua", "assorted.lua", 70001), pytest.param("sqlite", 20000, 300007, marks=pytest.mark.slow)])
def test_on_arm(boards, perch_host, name, program, job, period):
    board = boards(name)
    compare_on(board, perch_host, build_source_program(program, board.arch).path, job, period)


@pytest.mark.slow
@pytest.mark.parametrize("name, compiler", [
    ("a7", "arm-linux-gnueabihf-gcc -marm -Os"),
    ("a7", "clang --target=arm-linux-gnueabihf -mthumb -O2"),
    ("a53", "aarch64-linux-gnu-gcc -Os -fomit-frame-pointer"),
    ("a53", "clang --target=aarch64-linux-gnu -O2"),
])
def test_other_compilers_and_modes(boards, perch_host, name, compiler):
    path = perch_host.folder / "symbols/lua"
    path.parent.mkdir()
    subprocess.run([*compiler.split(), "-g", "-w", *unpack(RECIPES["lua"]).glob("src/*.c"),
                    "-Wl,--build-id", "-lm", "-o", path], check=True)
    compare_on(boards(name), perch_host, path, "assorted.lua", 70001)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 workstation")
@pytest.mark.parametrize("file, command", [
    ("/usr/bin/lua5.4", ["./lua5.4", SOURCES / "trees.lua", "150"]),
    ("/usr/lib/x86_64-linux-gnu/libsqlite3.so.0",
     ["env", "LD_LIBRARY_PATH=.", "sqlite3", ":memory:", f".read {SOURCES / 'orders.sql'}"]),
    ("/usr/bin/mawk", ["./mawk", "-f", SOURCES / "assorted.awk"]),
], ids=["lua", "sqlite", "mawk"])
def test_on_x86(perf, perch_host, file, command):
    copy = shutil.copy(file, perf.folder)
    perf(*f"record -o perf.data -N --no-bpf-event {COPY_STACKS} -e cpu-clock:u -F 1999".split(),
         "--", *command)
    from_tables = read_stacks(perch_host)
    subprocess.run(["objcopy", *WITHOUT_TABLES, copy], check=True)
    assert_same(from_tables, read_stacks(perch_host))


@pytest.mark.parametrize("name", ["lua5.4", "sqlite3"])
def test_the_board_alone_completes_debians_thumb_code(boards, real_program, name):
    board = boards("a7")
    board.run(f"perch record -g -e cycles:u -c 100003 {real_program(board, name).command}")
    quality = board.run("perch info --format json").json()["stacks"]
    assert quality["complete"] >= 0.99 * quality["total"] > 100
