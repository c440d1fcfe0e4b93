"""`heap record` and `heap report`, on the heaps of tests/workloads/planted_heap.c."""

import json
import re
import shutil
import sys

import pytest
from harness import CHECKOUT
from harness.programs import Program
from places import debian_program, only
from planted_heap import BUILDS, Planted, of
from pytest import approx

SOURCE = (CHECKOUT / "tests/workloads/planted_heap.c").read_text().splitlines()
LEAK_LINE = 1 + next(i for i, line in enumerate(SOURCE) if "malloc(400)" in line)


def assert_is_planted(report):
    assert of(report, "leak_ten", "allocations", "live_bytes", "peak_bytes") == (10, 4000, 4000)
    assert of(report, "keep", "live_bytes", "live_blocks") == (3000, 2)
    assert of(report, "spike", "peak_bytes", "live_bytes") == (1 << 20, 0)
    assert of(report, "churn", "allocations", "temporary_allocations") == (1000, 1000)
    assert of(report, "whole_family", "allocations", "allocated_bytes", "live_bytes") == (
        6, 100 + 200 + 384 + 1 + 500 + 400, 0)
    assert of(report, "map_pages", "mapped_bytes", "allocations") == (2 << 16, 0)


@pytest.mark.parametrize("place, build", BUILDS, indirect=["place"], ids=str)
def test_every_byte_is_at_its_line(place, build):
    planted = Planted(place, build)
    report = planted.record("./planted")
    assert_is_planted(report)
    assert (report["leaked_bytes"], report["indirect_bytes"]) == (4072, 300)
    [leak] = [site for site in report["sites"] if site["leaked_bytes"] == 4000]
    assert leak["lines"][0].endswith(f"planted_heap.c:{LEAK_LINE}")
    assert leak["stack"][:3] == ["leak_ten", "plant", "main"]

    report = planted.record("./planted threads")
    assert of(report, "churn", "allocations", "live_bytes") == (15000, 0)
    assert of(report, "leak_ten", "live_bytes", "leaked_bytes") == (12000, 12000)
    used = [thread["stack_used_bytes"] for thread in report["threads"]
            if thread["tid"] != thread["pid"]]
    assert len(used) == 3 and all(40000 < each < 50000 for each in used)

    report = planted.record("./planted family")
    assert len({process["pid"] for process in report["processes"]}) == 3
    assert of(report, "churn", "allocations") == (18,)
    assert of(report, "keep", "live_bytes") + of(report, "leak_ten", "live_bytes") == (3000, 4000)


@pytest.mark.parametrize("ending, status", [("_exit", 3), ("crash", 139), ("kill", 137)])
def test_any_ending_keeps_the_figures(planted, ending, status):
    report = planted.record(f"./planted {ending}; test $? = {status}")
    assert_is_planted(report)
    assert report["leaked_bytes"] == (None if ending == "kill" else 4072)


def test_the_oom_killer_keeps_the_figures(boards, workload):
    board = boards("a53")
    board.put(workload("planted_heap", board.arch))
    board.run("""cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir small
        echo 16M >small/memory.max""")
    board.run("perch heap record sh -c "
              "'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec ./planted_heap hoard'", status=137)
    assert "oom_kill 1" in board.read("/sys/fs/cgroup/small/memory.events")
    report = board.run("perch heap report --format json").json()
    assert of(report, "leak_ten", "live_bytes") == (4000,)
    assert 12 << 20 < of(report, "hoard", "live_bytes")[0] < 17 << 20


def test_a_static_shell_may_start_the_program(boards, workload):
    board = boards("a53")
    board.put(workload("planted_heap", board.arch))
    board.write("start", "#!/bin/sh\n./planted_heap\n")
    assert_is_planted(board.run("chmod +x start; perch heap --format json ./start").json())
    assert "no malloc was found in sh" in board.run("perch heap sh -c :", status=1).stderr


def test_a_pool_is_followed(planted):
    planted.place.put(planted.program, "named")
    report = planted.record("--allocator alloc=pool_get,size=2,free=pool_put ./named pool")
    assert of(report, "use_pool", "allocations", "allocated_bytes", "live_bytes") == (21, 1056, 96)


def test_a_pool_may_have_two_functions_that_free(planted):
    planted.place.put(planted.program, "named")
    pool = "--allocator alloc=pool_get,size=2,free="
    report = planted.record(f"{pool}pool_put {pool}spike ./named pool")  # spike never runs
    assert of(report, "use_pool", "allocations", "live_bytes") == (21, 96)


def test_sampling_estimates_the_total(planted):
    report = planted.record("--sample 4K ./planted churn 400000")
    # 6,250 samples: the standard error is 1.3%.
    assert report["estimated"] and report["allocations"] == approx(400000, rel=0.07)
    assert report["live_bytes"] == 0


@only("here")
def test_the_text_ends_with_the_finding(planted, perch):
    perch_text = perch("heap", planted.program).stdout
    assert "The largest leak is 4,000 bytes in 10 blocks, from leak_ten." in perch_text
    text = planted.place.reader("heap", "report").stdout
    assert f"  4,000 bytes in 10 blocks\n      leak_ten (planted_heap.c:{LEAK_LINE})\n" in text
    assert text.splitlines()[-1].startswith("Next, for all the stacks: perch-host flamegraph")


@only("here")
def test_a_daemon_that_grows_is_found_out(planted):
    report = planted.record("--duration 2 ./planted grow 2>log & "
                            "until [ -s perf.data ]; do sleep 0.1; done; sleep 0.5; "
                            "pkill -USR1 -P $! -x perch || kill -USR1 $!; wait $!")
    [site] = [site for site in report["sites"] if site["growth_bytes_per_min"]]
    assert (site["stack"][0], site["leaked_bytes"]) == ("grow", 0)
    assert site["growth_bytes_per_min"] == approx(60 * site["live_bytes"] / report["elapsed_s"],
                                                  rel=0.5)
    assert "4,000 leaked" in planted.place.machine.get("log").read_text()
    assert report["processes"][0]["leak_scans"] == 2


def test_ctrl_c_ends_it_with_a_leak_scan(perch, workload, terminal):
    terminal.enter(f"{perch.path} heap record {workload('planted_heap').path} grow")
    terminal.wait("[recording: ")
    terminal.press("C-c")
    terminal.wait("perch: wrote")
    assert perch("heap", "report", "--format", "json").json()["leaked_bytes"] == 4000


def test_what_cannot_be_hooked_is_refused(perch, workload, tmp_path):
    result = perch("heap", workload("planted_heap", static=True).stripped, status=1)
    assert "no malloc" in result.stderr and "not stripped" in result.stderr
    assert not (tmp_path / "perf.data").exists()
    result = perch("heap", "record", "--allocator", "alloc=get,size=1,free=put",
                   workload("planted_heap"), status=1)
    assert "no function get" in result.stderr
    assert "alloc=FUNCTION" in perch("heap", "--allocator", "get", "true", status=2).stderr
    crossed = [f"--allocator=alloc={get},free={put}" for get, put in ("ab", "cd", "ad")]
    assert "two different pools" in perch("heap", *crossed, "true", status=2).stderr


@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", f".read {CHECKOUT}/tests/workloads/ledger.sql"],
    ["clang-format", "--version"],
], ids=lambda command: command[0])
def test_totals_are_heaptracks(command, perch, tmp_path):
    """heaptrack loads libstdc++, whose pool for exceptions is one more block."""
    perch("heap", "record", *command)
    ours = perch("heap", "report", "--format", "json").json()
    Program("heaptrack", tmp_path)("-o", "peer", *command)
    text = Program("heaptrack_print", tmp_path)(next(tmp_path.glob("peer.*"))).stdout
    theirs = int(re.search(r"^calls to allocation functions: (\d+)", text, re.M)[1])
    assert ours["allocations"] == approx(theirs, abs=1)


@pytest.mark.parametrize("command", [
    ["sqlite3", ":memory:", "create table t(a); insert into t values (1), (2); select * from t"],
    ["lua5.4", "-e", "local t = {} for i = 1, 5000 do t[i] = {i} end"],
    ["sort", CHECKOUT / "README.md", "--parallel=1", "-S", "1M"],
], ids=lambda command: command[0])
def test_totals_are_valgrinds(command, perch, tmp_path):
    perch("heap", "record", *command)
    ours = perch("heap", "report", "--format", "json").json()
    text = Program("valgrind", tmp_path)("--run-libc-freeres=no", *command).stderr.replace(",", "")
    count, size = re.search(r"(\d+) allocs \d+ frees (\d+) bytes", text).groups()
    lost = re.search(r"definitely lost: (\d+)", text)
    assert (ours["allocations"], ours["allocated_bytes"]) == (int(count), int(size))
    assert ours["live_bytes"] == int(re.search(r"in use at exit: (\d+)", text)[1])
    assert ours["leaked_bytes"] == (int(lost[1]) if lost else 0)


@pytest.mark.parametrize("package, library", [
    (None, None), ("libjemalloc2", "libjemalloc.so.2"),
    ("libtcmalloc-minimal4", "libtcmalloc_minimal.so.4")])
def test_new_and_delete_count_once(place, package, library, workload):
    place.put(workload("planted_new", place.arch))
    if package:
        files = debian_program("bookworm", place.arch, [package], [f"*/{library}*"])
        place.put(next(files.rglob(library)), library)
    preload = f"env LD_PRELOAD=./{library}" if package else ""
    result = place.machine.run(f"perch heap --format json {preload} ./planted_new")
    report = json.loads(result.stdout)
    assert "preloaded" not in result.stderr
    assert of(report, "make_objects", "allocations", "allocated_bytes", "live_bytes") == (
        4, 40 + 400 + 128 + 80, 80)
    assert of(report, "make_objects", "leaked_bytes") == (80,)


def test_rusts_default_allocator_is_followed(perch, tmp_path):
    if not shutil.which("rustc"):
        pytest.skip("rustc is not installed")
    (tmp_path / "app.rs").write_text("""
        #[inline(never)] fn forget(size: usize) {
            let bytes = vec![1u8; size];
            assert_eq!(unsafe { std::ptr::read_volatile(&bytes[9]) }, 1);
            std::mem::forget(bytes) }
        fn main() { for _ in 0..10 { forget(400 * std::env::args().count()) } }""")
    Program("rustc", tmp_path)("-O", "app.rs")
    sites = perch("heap", "--format", "json", "./app").json()["sites"]
    assert [site["leaked_bytes"] for site in sites if site["leaked_bytes"]
            and "app::forget" in site["stack"][:3]] == [4000]


def test_a_library_that_is_opened_later_is_unwound(perch):
    """Python opens its sqlite3 module, and that the library, long after the start."""
    report = perch("heap", "--format", "json", sys.executable, "-S", "-c",
                   "import sqlite3; sqlite3.connect(':memory:').execute('select 1')").json()
    stacks = [site["stack"] for site in report["sites"] if "sqlite3_prepare_v2" in site["stack"]]
    assert stacks and all("Py_BytesMain" in stack for stack in stacks)


def test_a_format_1_heap_capture_opens(perch, tmp_path):
    shutil.copy(CHECKOUT / "tests/formats/heap-1.data", tmp_path / "perf.data")
    report = json.loads(perch("heap", "report", "--format", "json").stdout)
    assert_is_planted(report)
    assert report["leaked_bytes"] == 4072
