"""Programs whose call chains are known, stripped where they run, in many compilers' modes."""

import platform
import re
import shutil

import pytest
from harness.boards import QUICK_PERF_RECORD
from known_chains import NO_TABLES, Build, judge, outline

FRAME_POINTERS = "-fno-omit-frame-pointer"
NO_FRAME_POINTERS = "-fomit-frame-pointer"
SIGNED = "-mbranch-protection=standard"
SIGNED_LEAVES = "-mbranch-protection=pac-ret+leaf+b-key"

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
    ("pauth", Build("aarch64", f"-O2 {SIGNED_LEAVES} {NO_TABLES}", clang=True)),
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


def record_here(recorder, build, scenes, options="-g", time=80):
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
    # Without the board's root, the board's own guesses pass the C library.
    judge(perch_host, capture, *build.symbol_options()).assert_true(build.scenes)


@on_x86
@pytest.mark.parametrize("build", X86_BUILDS, ids=str)
def test_x86_stacks_are_true(perch, perch_host, build):
    capture, _ = record_here(perch, build, build.scenes)
    judge(perch_host, capture, *build.symbol_options()).assert_true(build.scenes)


def recorded_with(perch, perch_host, scenes, flags="-O2", options="-g", time=30):
    build = Build("x86_64", flags)
    capture, result = record_here(perch, build, scenes, options, time)
    return judge(perch_host, capture, *build.symbol_options()), result.stderr


@pytest.mark.parametrize("name, build", [
    ("a7", Build("armv7", "-mthumb -O2")), ("pauth", Build("aarch64", f"-O2 {SIGNED}"))], ids=str)
def test_perfs_stack_copies_from_a_board_are_unwound(boards, perch_host, name, build):
    board = boards(name)
    scenes = [scene for scene in build.scenes if scene != "vdso"]  # perf's file lacks its code
    capture, _ = record_on(board, build, scenes, f"{QUICK_PERF_RECORD} --buildid-mmap "
                           "--call-graph dwarf,32768 -m 16M -e cycles:u -c 200003")
    verdict = judge(perch_host, capture, "--sysroot", board.sysroot, *build.symbol_options())
    verdict.assert_true(scenes)
    stop = judge(perch_host, capture).quality["worst_stop"]
    assert stop["module"] in ("known_chains", "libc.so.6") and "--symbols" in stop["remedy"]


@on_x86
@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_perfs_stack_copies_from_x86_are_unwound(perf, perch_host, compression):
    build = Build("x86_64", f"-O2 {NO_TABLES} -gz={compression}")
    capture, _ = record_here(perf, build, build.scenes,
                             "-o perf.data -N --no-bpf-event --call-graph dwarf,32768 -m 64M")
    judge(perch_host, capture, *build.symbol_options()).assert_true(build.scenes)


@pytest.mark.parametrize("leaf", ["-momit-leaf-frame-pointer", "-mno-omit-leaf-frame-pointer"])
def test_frame_pointers_give_a_leafs_caller_once(boards, perch_host, leaf):
    board = boards("a53")
    build = Build("aarch64", f"-O2 {FRAME_POINTERS} {leaf}")
    capture, _ = record_on(board, build, ["calls"],
                           "perch record --call-graph fp -e cycles:u -c 50021")
    verdict = judge(perch_host, capture, "--sysroot", board.sysroot, *build.symbol_options())
    assert not verdict.wrong and verdict.reaching("calls") > 30


def test_kept_bytes_hold_no_environment_and_the_boards_guesses_stand_in(boards, perch_host):
    board = boards("a7")
    build = Build("armv7", "-mthumb -O2")
    capture, result = record_on(board, build, ["secret"],
                                "SECRET=open-sesame-1234 perch record -g --no-compress "
                                "-e cycles:u -c 200003")
    assert "for perch-host to finish" in result.stderr
    assert b"sesame" not in capture.read_bytes()

    alone = judge(perch_host, capture)
    assert alone.quality["complete"] == alone.total
    assert alone.quality["guessed"] >= 0.9 * alone.total
    judge(perch_host, capture, "--sysroot", board.sysroot,
          *build.symbol_options()).assert_true(["secret"])


@on_x86
def test_a_short_copy_is_counted_and_explained_by_every_command(perch, perch_host):
    verdict, closing = recorded_with(perch, perch_host, ["large"],
                                     options="--call-graph dwarf,4096")
    assert not verdict.wrong
    assert verdict.quality["incomplete"]["copy_ended"] >= 0.8 * verdict.total
    for text in closing, perch("info").stdout, perch("report").stdout:
        assert "in known_chains: the copy of the stack ran out" in text and "64 KiB" in text


@on_x86
@pytest.mark.parametrize("scene, flags, options, end", [
    ("huge", "-O2", "-g", "copy_ended"),
    ("other_stack", "-O2", "-g", "copy_ended"),
    ("calls", "-O2", "--call-graph fp", "chain_ended"),
])
def test_a_stack_that_cannot_be_finished_says_why(perch, perch_host, scene, flags, options, end):
    verdict, _ = recorded_with(perch, perch_host, [scene], flags, options)
    assert verdict.quality["incomplete"][end] >= 0.7 * verdict.total
    assert verdict.quality["complete"] <= verdict.total - verdict.untrue.total()


@on_x86
@pytest.mark.parametrize("scene", ["huge", "generated"])
def test_frame_pointers_lead_past_the_copy_and_through_generated_code(perch, perch_host, scene):
    verdict, _ = recorded_with(perch, perch_host, [scene], f"-O2 {FRAME_POINTERS}")
    assert not verdict.wrong
    assert verdict.with_frame("^main$").total() >= 0.9 * verdict.total


def test_stacks_pass_an_unwritten_array_once_the_recorder_has_seen_it(boards, perch_host):
    board = boards("a53")
    build = Build("aarch64", f"-O2 {NO_FRAME_POINTERS}")
    capture, _ = record_on(board, build, ["unwritten"], "perch record -g -e cycles:u -c 1000003",
                           time=400)
    verdict = judge(perch_host, capture, "--sysroot", board.sysroot, *build.symbol_options())
    assert not verdict.wrong and verdict.reaching("unwritten") > verdict.total / 2
    assert verdict.quality["incomplete"] == {"copy_ended": verdict.untrue.total()}


@on_x86
def test_frames_without_tables_are_marked_as_guesses(perch, perch_host):
    exact, _ = recorded_with(perch, perch_host, ["callback"])
    build = Build("x86_64", "-O2", musl=True)
    capture, _ = record_here(perch, build, ["callback"])
    guessed = judge(perch_host, capture, *build.symbol_options())
    assert exact.quality["guessed"] <= 0.05 * exact.total
    assert guessed.quality["guessed"] >= 0.9 * guessed.total


def test_kernel_frames_join_the_user_stack_and_exec_has_none(arm_board, perch_host):
    build = Build(arm_board.arch, "-O2")
    capture, result = record_on(arm_board, build, ["system_call", "exec"],
                                "perch record -g -c 50021")
    verdict = judge(perch_host, capture, "--sysroot", arm_board.sysroot, *build.symbol_options())
    calls = verdict.with_frame("^(el0_svc|vector_swi|ret_fast_syscall|sys_getppid)$")
    assert any(outline(names) == " * main repeat scene_system_call * " for names in calls)
    assert verdict.with_frame("load_elf_binary")
    assert "no_mapping" not in verdict.quality["incomplete"] and "[unknown]" not in result.stderr


def test_no_stack_leads_into_perch_when_all_tasks_are_tracked(boards):
    board = boards("a53")
    board.run("perch record --off-cpu true")
    script = board.run("perch script").stdout
    assert "perf_event_exec" in script and "/perch)" not in script


def test_stacks_pass_the_lazy_binder(arm_board, perch_host):
    build = Build(arm_board.arch, "-O2")
    capture, _ = record_on(arm_board, build, ["plt"],
                           "LD_BIND_NOT=1 perch record -g -e cycles:u -c 10007", time=1)
    verdict = judge(perch_host, capture, "--sysroot", arm_board.sysroot, *build.symbol_options())
    assert verdict.with_frame("^ld-linux").total() > verdict.total / 2
    verdict.assert_true(["plt"])


def test_a_new_thread_does_not_show_its_creators_frames(arm_board, perch_host, workload):
    arm_board.put(workload("crowd", arm_board.arch))
    arm_board.run("perch record -g -c 20011 ./crowd threads 100 100 </dev/null")
    folded = perch_host("export", "--format", "folded", "-i", arm_board.get("perf.data"),
                        "--sysroot", arm_board.sysroot).stdout
    births = re.findall(r"^worker-\d+;(.*);ret_from_fork;schedule_tail", folded, re.M)
    assert set(births) == {"__clone"}
