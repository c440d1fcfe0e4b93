"""Programs whose call chains are known, stripped where they run, in many compilers' modes."""

import platform
import shutil

import pytest
from known_chains import NO_TABLES, Build, judge

FRAME_POINTERS = "-fno-omit-frame-pointer"
NO_FRAME_POINTERS = "-fomit-frame-pointer"
SIGNED = "-mbranch-protection=standard"

BOARD_BUILDS = [
    ("a7", Build("armv7", "-mthumb -O2")),
    ("a7", Build("armv7", "-mthumb -O0 -funwind-tables")),
    ("a7", Build("armv7", "-mthumb -Os -funwind-tables", static=True)),
    ("a7", Build("armv7", "-marm -O2 -funwind-tables")),
    ("a7", Build("armv7", f"-marm -Os {FRAME_POINTERS}", static=True)),
    ("a7", Build("armv7", "-marm -O0", clang=True)),
    ("a7", Build("armv7", "-mthumb -O2 -funwind-tables", clang=True)),
    ("a7", Build("armv7", f"-mthumb -Os {NO_FRAME_POINTERS}", clang=True, static=True)),
    ("a7", Build("armv7", "-mthumb -O2", musl=True)),
    ("a7", Build("armv7", "-marm -O2", musl=True, static=True)),
    ("a53", Build("aarch64", "-O2")),
    ("a53", Build("aarch64", f"-O0 {NO_TABLES}")),
    ("a53", Build("aarch64", f"-Os {NO_FRAME_POINTERS} {NO_TABLES}", static=True)),
    ("a53", Build("aarch64", f"-O2 {NO_FRAME_POINTERS}", clang=True)),
    ("a53", Build("aarch64", f"-Os {NO_TABLES}", clang=True)),
    ("a53", Build("aarch64", "-O2", musl=True)),
    ("a53", Build("aarch64", "-O0", clang=True, musl=True, static=True)),
    ("a53", Build("armv7", "-mthumb -O2")),
    ("pauth", Build("aarch64", f"-O2 {SIGNED}")),
    ("pauth", Build("aarch64", f"-O2 -mbranch-protection=pac-ret+leaf+b-key {NO_TABLES}", clang=True)),
]
X86_BUILDS = [
    Build("x86_64", "-O2"),
    Build("x86_64", f"-O0 {NO_TABLES}"),
    Build("x86_64", f"-Os {NO_TABLES}", static=True),
    Build("x86_64", f"-O2 {FRAME_POINTERS}", clang=True),
    Build("x86_64", f"-Os {NO_TABLES}", clang=True),
    Build("x86_64", "-O2", musl=True),
    Build("x86_64", "-O2", musl=True, static=True),
]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 workstation")


def record_on(board, build, scenes, recorder="perch record -g -e cycles:u -c 200003", time=8):
    for name, path in build.files().items():
        board.put(path, name)
    result = board.run(f"{recorder} -- ./known_chains {time} {' '.join(scenes)}")
    return board.get("perf.data"), result


def record_here(recorder, build, scenes, options="-g", time=20):
    for name, path in build.files().items():
        shutil.copy(path, recorder.folder / name)
    result = recorder("record", "-e", "cpu-clock:u", "-F", 2999, *options.split(), "--",
                      "./known_chains", time, *scenes)
    return recorder.folder / "perf.data", result


@pytest.mark.parametrize("name, build", BOARD_BUILDS, ids=str)
def test_board_stacks_are_true(boards, perch_host, name, build):
    board = boards(name)
    capture, _ = record_on(board, build, build.scenes)
    verdict = judge(perch_host, capture, "--sysroot", board.sysroot, *build.symbol_options())
    verdict.assert_true(build.scenes)


@on_x86
@pytest.mark.parametrize("build", X86_BUILDS, ids=str)
def test_x86_stacks_are_true(perch, perch_host, build):
    capture, _ = record_here(perch, build, build.scenes)
    judge(perch_host, capture, *build.symbol_options()).assert_true(build.scenes)
