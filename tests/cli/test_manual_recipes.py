"""Each block of the manual that a user types or copies is run, or listed here with the reason."""

import os
import re
import shlex
import shutil
from contextlib import closing

import pytest
from desk import DAEMON, AppDesk, Plan, Shows, endless
from harness import BUILD, CHECKOUT
from harness.programs import PERCH_HOST, Program
from harness.terminal import Terminal
from manual import PAGES, recipe, recipe_text, recipes_of

NOT_RUN = {
    "demo": "both lines install packages as root, and the second is this suite",
    "build": "it installs packages as root, and then builds what every test uses",
    "build-sdk": "it would rebuild the binary under test; test_build.py checks what it chooses",
    "relink": "it rebuilds elfutils; test_library_cache.py patches a small library in that way",
    "core-file": "a core's file is compiled in, and no such core exists to count on",
    "yocto-conf": "it takes the build of a whole Yocto image",
}

WROTE = r"wrote \S+ .*: [1-9][\d,]* samples? of "
LINE = r"shop\.c:\d+"
KNOWN = {"known.txt": recipe_text("suppressions")}

PLANS = {
    "calls": Plan([r"^ *(19|20) .* handle_request", "wrote perf.data",
                   rf"main \({LINE}"], DAEMON),
    "calls-stripped": Plan([r"^ *4 .* parse_header"], "cp stripped app"),
    "check-gate": Plan([Shows("400 bytes in 4 blocks", status=9), "1 finding: 1 leak",
                        "No findings.*1 suppressed"], "cp stripped tests", files=KNOWN),
    "diff-gate": Plan(['"runs": 5', '"l2_mpki"', r"pass  l2_mpki>\+10%"], board="cache"),
    "pprof": Plan([r"%  process_data", r"tagfocus=thread=worker[\s\S]*%  process_data"],
                  """perch record -g ./app
                  perch-host export --format pprof --symbols build -o profile.pb.gz"""),
    "callgrind": Plan([r"shop\.c:process_data"], """perch record -g ./app
        perch-host export --format callgrind --symbols build -o callgrind.out.app"""),
    "flamegraph": Plan(["l2d_cache_refill", "process_data", "process_data"], """\
        perch record -g -e l2d_cache_refill ./app; cp perf.data before.data; cp perf.data after.data
        perch-host export --format folded -o out.folded""", board="cache"),
    "heap": Plan([r"leaked +400 bytes", "wrote .* of allocations", rf"cache_fill \({LINE}"],
                 DAEMON),
    "lock": Plan([r"mutex +order_lock +work"], DAEMON),
    "tracefs": Plan([r"\A\Z"], "umount /sys/kernel/tracing"),
    "tracepoints": Plan([r" 4 +syscalls:sys_enter_write", WROTE + "sched:sched_switch",
                         endless(r"\[k\] \w*kmem_cache_alloc")], DAEMON),
    "probes": Plan([r"4 samples of uprobe", "probe:vfs_write", "probe_app:parse__return",
                    r"probe:vfs_write[\s\S]*probe_app:parse__return",
                    r"probe:vfs_write[\s\S]*probe_app:parse__return"]),
    "watchpoint": Plan(["4 samples of mem:0x42004c:w", r"100\.00% .* handle_request"]),
    "record": Plan([WROTE + r"cycles in 30\.0 s", WROTE + r"cycles in 10\.0 s",
                    r"\[\.\] process_data"], DAEMON),
    "stack": Plan(["wrote hang.data", rf"control +{LINE}"], DAEMON),
    "stat": Plan([r"\d% +l1d_miss_rate", r"\d +l2_mpki", r"CPU0 .* instructions", '"runs": 5'],
                 DAEMON, board="cache"),
    "top": Plan([endless(r"\[k\] "), endless(r"Children[\s\S]*process_data"), endless(r"\[k\] "),
                 endless(r"\[k\] \w*kmem_cache_alloc")], DAEMON),
    "trace": Plan([endless(r"clock_nanosleep[\s\S]*<- control"), r"wrote perf.data .* system calls",
                   r"32\.0 KiB +/dev/null"], DAEMON),
    "watch": Plan([endless("watching app for cpu>80 .* /data/perch"),
                   endless("watching the whole system for core>95"),
                   endless("watching app for l2_mpki>20 && cpu>30")], DAEMON, board="cache"),
}
QUICK = {"callgrind", "diff-gate", "flamegraph", "pprof", "probes", "tracepoints", "watchpoint"}


def test_each_recipe_is_run_or_listed():
    assert not [f"{page.name}: {text}" for page in PAGES for name, text in recipes_of(page)
                if not name], "these blocks need a comment: <!-- recipe NAME -->"
    names = [name for page in PAGES for name, _ in recipes_of(page)]
    taken = {name for path in (CHECKOUT / "tests").rglob("test_*.py")
             for name in re.findall(r'\brecipe(?:_text)?\("([\w-]+)"\)', path.read_text())}
    assert sorted(names) == sorted([*PLANS, *taken, *NOT_RUN])
    for name, plan in PLANS.items():
        assert len(plan.shows) == len(recipe(name)), name


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in PLANS])
def test_recipe(name, boards, tmp_path):
    PLANS[name].follow(recipe(name), boards, tmp_path)


@pytest.mark.slow
def test_the_readmes_lines_for_a_real_board(boards, tmp_path):
    record, report = recipe("first-board")
    desk = AppDesk(boards, "a53", tmp_path, record)
    desk.run("cp stripped app; rm /usr/bin/perch")
    os.renames(tmp_path / "build", tmp_path / "path/to/your/build")
    (tmp_path / "build").symlink_to(BUILD)
    desk.check(record, r"copying perch[\s\S]*wrote perf.data")
    desk.check(report, r"\[\.\] process_data")


@pytest.mark.slow
def test_the_options_of_the_service(boards, tmp_path):
    desk = AppDesk(boards, "a53", tmp_path, "")
    desk.board.put(CHECKOUT / "packaging/services/S99perch-watch")
    desk.run("mkdir -p /etc/default /var/run; syslogd -O $PWD/log")
    desk.board.write("/etc/default/perch-watch", recipe_text("watch-options"))
    desk.run(DAEMON)
    desk.check("./S99perch-watch start; sleep 2; ./S99perch-watch stop; cat log",
               "watching app for .*cpu>80.* /data/perch")
    desk.board.machine.close()


def test_the_project_file(perch, perch_host, tmp_path):
    for folder in "project/build", "project/src", "vendor/debug", "home/yocto/rootfs":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "project/.perch.ini").write_text(recipe_text("project-file"))
    perch("record", "-e", "cpu-clock:u", "true")
    result = perch_host("info", "-i", tmp_path / "perf.data", cwd=tmp_path / "project/src",
                        env={"HOME": tmp_path / "home"})
    assert result.stderr == ""
    for path in "project/build", "vendor/debug", "home/yocto/rootfs":
        assert path in result.stdout


def test_the_board_file(perch, tmp_path):
    (tmp_path / "gateway.ini").write_text(recipe_text("board-file"))
    assert "Acme Gateway" in perch("list", "--board", "gateway.ini").stdout


@pytest.mark.slow
def test_the_sample_of_a_test(arm_board, workload, perch_host):
    exec(recipe_text("new-test"), names := {})
    names["test_hot_function_is_named"](arm_board, workload, perch_host)


@pytest.mark.slow
def test_the_line_that_prints_one_example():
    [line] = recipe("one-example")
    assert "$ perch heap ./fixed/uplink" in Program("sh", CHECKOUT)("-c", line).stdout


def leave_the_boards_shell(line, typed, shown, folder, cwd):
    with closing(Terminal(folder, width=200)) as terminal:
        terminal.enter(f'cd {shlex.quote(str(cwd))} && {line}; echo "status $?"')
        terminal.wait("/work #")
        terminal.enter(typed)
        terminal.wait(shown)
        terminal.enter("exit")
        terminal.wait("status 0")


@pytest.mark.slow
def test_the_lines_of_the_emulated_boards(workload, tmp_path):
    (tmp_path / "qemu").symlink_to(CHECKOUT / "qemu")
    shutil.copy(workload("shop", "aarch64", output="app"), tmp_path)
    *lines, shell = recipe("qemu-run")
    for line, pattern in zip(lines, ["aarch64", r"\d +instructions:u", WROTE], strict=True):
        assert re.search(pattern, Program("sh", tmp_path)("-c", f"{line} 2>&1").stdout)
    assert "process_data" in Program(PERCH_HOST, tmp_path)("report").stdout
    leave_the_boards_shell(shell, "uname -m", "aarch64", tmp_path, tmp_path)


@pytest.mark.slow
def test_following_the_guide_without_a_board(perch_host, tmp_path):
    build, shell = recipe("follow-along")
    shutil.rmtree(BUILD / "examples", ignore_errors=True)
    Program("sh", CHECKOUT)("-c", build, env={"MAKEFLAGS": None, "CROSS_COMPILE": None})
    leave_the_boards_shell(shell, "cd board; perch record ./particles soa", "wrote perf.data",
                           tmp_path, CHECKOUT)
    assert "total_mass_soa" in perch_host("report", "-i", BUILD / "examples/run/board/perf.data",
                                          "--symbols", BUILD / "examples/symbols").stdout
