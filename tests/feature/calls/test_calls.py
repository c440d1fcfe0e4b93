"""Counts and times of planted calls, on every kind of build."""

import pytest
from known_chains import MUSL_LOADER, Build
from places import only
from planted_calls import PlantedCalls, functions_of
from planted_heap import BUILDS, HERE
from ssh_board import SshBoard

MORE_BUILDS = [
    ("here", Build(HERE, "-O0")),
    ("here", Build(HERE, "-O2 -fcf-protection -fno-plt")),
    ("here", Build(HERE, "-O2", clang=True)),
    ("a53", Build("aarch64", "-O2 -mbranch-protection=standard")),
    ("a53", Build("aarch64", "-O2", clang=True)),
    ("a7", Build("armv7", "-marm -O2")),
    ("a7", Build("armv7", "-mthumb -Os")),
    ("a7", Build("armv7", "-mthumb -O0")),
    ("a7", Build("armv7", "-mthumb -O2", clang=True)),
]
EVERY_BUILD = pytest.mark.parametrize("place, build", BUILDS + MORE_BUILDS, indirect=["place"],
                                      ids=str)
ONCE_A_ROUND = "empty loops_at_entry tail_outer tail_indirect switching floating".split()
CALLERS = {
    **{name: {"compute": 100} for name in ONCE_A_ROUND},
    "tail_inner": {"tail_outer": 100},
    "leaf": {"tail_inner": 100, "tail_indirect": 100, "compute": 100},
    "fibonacci": {"compute": 1, "fibonacci": 176},
    "compute": {"count": 1},
    "contended": {"contend": 80_000},
    "in_child": {"count": 5, "main": 2},
    "nap": {},
}
COROUTINE_GAP = ("planted uses swapcontext: a call that is switched out may be timed only up to "
                 "the switch.")


def assert_counts(planted, report, gaps=()):
    checksum, ticks, waits = map(int, planted.output.split())
    functions = functions_of(report)
    assert checksum == 52368 and report["gaps"] == list(gaps)
    assert {name: functions[name]["callers"] for name in CALLERS} == CALLERS
    assert all(each["calls"] == sum(each["callers"].values()) for each in functions.values())
    assert [functions[name]["calls"] for name in ("on_tick", "await_ticks", "main")] == [
        ticks, waits, 3]


def assert_times(output, report):
    """Each took 10 ms or more, and no longer than the program saw it take."""
    functions = functions_of(report)
    for name, outside_ms in map(str.split, output.splitlines()):
        assert 9.9 < functions[name]["total_ms"] <= float(outside_ms), functions[name]
    for each in functions.values():
        if each["timed_calls"]:
            assert each["min_ms"] <= each["p50_ms"] <= each["p99_ms"] <= each["max_ms"]
            assert each["self_ms"] <= each["total_ms"] + 1e-6, each


@EVERY_BUILD
def test_every_call_is_counted_and_timed(place, build):
    planted = PlantedCalls(place, build)
    assert_counts(planted, planted.record("./planted count"))
    report = planted.record("--time ./planted count")
    assert_counts(planted, report, [] if build.musl else [COROUTINE_GAP])
    assert all(functions_of(report)[name]["timed_calls"] == sum(callers.values())
               for name, callers in CALLERS.items() if name != "in_child")

    report = planted.record("--time ./planted time")
    assert_times(planted.output, report)
    functions = functions_of(report)
    returns, recurses, handle = (functions[name] for name in ("returns", "recurses", "handle"))
    assert returns["self_ms"] < returns["total_ms"] - 4.9
    if build.static:  # the C library's functions are timed too
        assert functions["usleep"]["total_ms"] > 9.9
        assert functions["usleep"]["callers"].keys() <= {"jumps_to_libc", "__usleep_from_arm"}
    else:
        assert returns["self_ms"] > 4.9
    assert (recurses["calls"], recurses["max_ms"]) == (5, recurses["total_ms"])
    assert functions["ends_its_process"]["total_ms"] > 9.9
    assert handle["p50_ms"] < 20 and handle["max_ms"] > 199
    assert handle["slowest"][0]["stack"][:4] == ["handle", "handle_rarely", "time_calls", "main"]


@pytest.mark.parametrize("static", [False, True])
def test_exceptions_pass_through(place, static, workload):
    place.put(workload("planted_throws", place.arch, static=static))
    output = place.machine.run("perch calls record --time ./planted_throws").stdout
    report = place.reader("calls", "report", "--format", "json",
                          "-i", place.machine.get("perf.data")).json()
    assert_times(output, report)
    assert functions_of(report)["throws"]["timed_calls"] == 3


@only("here", "a53")
def test_unwind_tables_list_a_stripped_programs_functions(place):
    planted = PlantedCalls(place, Build(HERE if place.is_here else place.arch, "-O2"), True)
    assert_counts(planted, planted.record("./planted count"))


@only("a7")
def test_a_stripped_program_without_tables_says_what_may_be_missing(place):
    planted = PlantedCalls(place, Build("armv7", "-O2"), is_stripped=True)
    report = planted.record("./planted count")
    assert "perch-host remote --symbols" in report["gaps"][0]
    assert functions_of(report)["leaf"]["callers"] == CALLERS["leaf"]


def test_remote_brings_a_stripped_programs_list(boards, workload, tmp_path, perch_host):
    remote = SshBoard(boards("a7", forward_port=22), tmp_path, perch_host)
    program = workload("planted_calls", "armv7", "-pthread")
    remote.board.put(program.stripped, "planted")
    result = remote("calls", "--format", "json", "--", "sh", "-c", "./planted count >output",
                    options=["--symbols", program.symbols])
    functions = functions_of(result.json())
    assert {name: functions[name]["callers"] for name in CALLERS} == CALLERS
    assert not any(gap.startswith("planted ") for gap in result.json()["gaps"])


def test_globs_choose_functions_in_libraries_too(planted):
    report = planted.record("--time -f handle -f 'handle_rare*' -f usleep -f absent ./planted time")
    functions = functions_of(report)
    assert {name: each["calls"] for name, each in functions.items()} == {
        "handle": 199, "handle_rarely": 1, "usleep": 1}
    assert functions["usleep"]["callers"] == {"jumps_to_libc": 1}
    assert functions["usleep"]["total_ms"] > 9.9
    assert functions["handle"]["slowest"][0]["stack"][:4] == [
        "handle", "handle_rarely", "time_calls", "main"]
    assert report["gaps"] == [COROUTINE_GAP, "No function matches absent."]


def test_a_call_whose_end_is_unseen_has_no_time(planted):
    unseen = functions_of(planted.record("--time ./planted sort"))["compare_slowly"]
    assert (unseen["calls"], unseen["total_ms"]) == (1, None)
    seen = functions_of(planted.record("--time -f '*' ./planted sort"))
    assert seen["compare_slowly"]["total_ms"] > 9.9


def test_a_library_that_is_loaded_later_is_patched(place, workload):
    place.put(workload("tail_library", place.arch, "-DLIBRARY -shared -fPIC", output="late.so"))
    place.put(workload("reloads", place.arch))
    place.machine.run("perch calls record --time -f 'to_*' ./reloads ./late.so to_own_export")
    functions = functions_of(place.reader("calls", "report", "--format", "json",
                                          "-i", place.machine.get("perf.data")).json())
    assert functions["to_own_export"]["callers"] == {"main": 3}
    assert functions["to_libc"]["callers"] == {"to_own_export": 3}
    assert functions["to_libc"]["timed_calls"] == 3 and functions["to_libc"]["min_ms"] > 3.9


@pytest.mark.parametrize("place, musl", [("here", False), ("here", True), ("a7", False)],
                         indirect=["place"])
def test_each_of_many_libraries_is_patched(place, musl):
    build = Build(HERE if place.is_here else place.arch, "-O2", musl=musl)
    loader = [f"-Wl,--dynamic-linker=./{MUSL_LOADER}"] if musl else []
    names = [f"lib{number}.so" for number in range(10)]
    place.put(build.compile("loads_in_turn", *loader))
    place.put(build.compile("loads_in_turn", "-DLIBRARY", "-shared", "-fPIC",
                            "-Wl,--build-id=none", output="model.so"))
    if musl:
        place.put(build.musl_folder("lib/*-musl*/") / "libc.so", MUSL_LOADER)
    place.machine.run(" && ".join(f"cp model.so {name}" for name in names) +
                      " && perch calls record -f visit ./loads_in_turn ./" + " ./".join(names))
    report = place.reader("calls", "report", "--format", "json",
                          "-i", place.machine.get("perf.data")).json()
    assert {each["module"]: each["callers"] for each in report["functions"]} == {
        name: {"main": 1} for name in names}


@only("here")
def test_a_function_without_room_is_listed_and_not_zero(place, workload, perch):
    report = perch("calls", "--format", "json", workload("cramped")).json()
    assert [(each["name"], each["reason"]) for each in report["unpatched"]] == [
        ("one_byte", "it is too short for a jump")]
    functions = functions_of(report)
    assert "one_byte" not in functions and functions["two_bytes"]["calls"] == 1


@only("here")
def test_diff_passes_equal_runs_and_fails_one_more_call(place, planted, perch):
    for name, mode in ("a", "time"), ("b", "time"), ("c", "child"):
        perch("calls", "record", "-o", name, "./planted", mode)
    perch("diff", "--fail-if", "total>+0", "a", "b")
    perch("diff", "--fail-if", "total>+0", "c", "a", status=1)


def test_nothing_to_patch_is_an_error(perch, workload):
    result = perch("calls", "-f", "absent", workload("planted_calls"), "child", status=1)
    assert "no function matches -f" in result.stderr
