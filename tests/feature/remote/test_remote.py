"""`perch-host remote` against Dropbear on emulated boards."""

import json
import os
import shlex
import signal
from pathlib import Path

import pytest
from harness.programs import perch_binary
from ssh_board import SshBoard, wait_until

SAMPLING = ["record", "-e", "cpu-clock", "-F", "199", "-g"]
FOR_EVER = ["./touch_lines", "4096", "2000000000"]


@pytest.fixture
def connect(boards, workload, tmp_path, perch_host):
    def open_board(name="a53", **changes):
        board = boards(name, forward_port=22, **changes)
        board.put(workload("touch_lines", board.arch))
        return SshBoard(board, tmp_path, perch_host)

    return open_board


@pytest.fixture
def remote(connect):
    """This board's clock is the real one."""
    return connect("blocked")


def samples_in(remote):
    result = remote.read("info", "--format", "json", status=None)
    return 0 if result.status else result.json()["samples"]


def ssh_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


@pytest.mark.parametrize("name", ["a53", "a7"])
def test_the_round_trip_needs_only_a_shell_and_the_report_no_options(connect, name):
    remote = connect(name, private=True)
    remote.board.run("""
        rm /usr/bin/perch
        for tool in scp dd head base64 tar gzip sed awk; do rm -f $(which $tool); done""")
    first = remote(*SAMPLING, "./touch_lines", "4096", "20000")
    assert "copying perch" in first.stderr
    assert "Next: perch-host report\n" in first.stderr and "/proc/self" not in first.stderr
    copy = remote.board.get("/tmp/perch-root/perch")
    assert copy.read_bytes() == perch_binary(remote.board.arch).read_bytes()
    assert remote.board.run("ls . /root").stdout.split() == [".:", "touch_lines", "/root:"]
    assert (remote.folder / "perf.data").stat().st_mode & 0o777 == 0o600

    lines = remote.read("report", "--no-children", "-g", "none", "--sort", "srcline").stdout
    assert "touch_lines.c:" in lines
    assert ";main;read_lines " in remote.read("export", "--format", "folded").stdout

    second = remote(*SAMPLING, "./touch_lines", "4096", "20000")
    assert "copying" not in second.stderr and "fetched" not in second.stderr
    assert (remote.folder / "perf.data.old").exists()


def test_arguments_input_and_status_arrive_exactly(remote):
    words = [b"", b"a b", b"$(touch gone) `x` $HOME", b"'\"\\", b"*", b"line\nend", b"\xff\x1b",
             b"-o", b"elsewhere", b"--", b"x" * 70000]
    result = remote("stat", "-e", "task-clock", "-o", "counts.txt", "sh", "-c",
                    'printf "%s\\0" "$@"; cat; exit 7', "sh", *words,
                    stdin=bytes(range(256)) * 100, status=7)
    assert result.stdout_bytes == b"".join(w + b"\0" for w in words) + bytes(range(256)) * 100
    assert "task-clock" in (remote.folder / "counts.txt").read_text()
    assert sorted(os.listdir(remote.folder)) == ["counts.txt"]
    assert remote.board.run("ls").stdout == "touch_lines\n"


def test_stat_and_doctor_results_come_home(connect):
    remote = connect()
    remote("stat", "-e", "instructions:u", "--format", "json", "-ostat.json", "--",
           "./touch_lines", "1000", "1000")
    result = json.loads((remote.folder / "stat.json").read_text())
    assert 3e6 < result["events"]["instructions:u"]["value"] < 7e6
    remote("doctor", "--format", "json", "--output=doctor.json", status=None)
    assert json.loads((remote.folder / "doctor.json").read_text())["schema"] == 1


def test_a_heap_capture_comes_home(remote, workload, perch_host):
    remote.board.put(workload("planted_heap", remote.board.arch))
    assert "Next: perch-host heap report" in remote("heap", "record", "./planted_heap").stderr
    report = perch_host("heap", "report", "-i", remote.folder / "perf.data", "--format", "json")
    assert report.json()["leaked_bytes"] == 4072


def test_a_check_comes_home_with_its_status(remote, workload):
    remote.board.put(workload("planted_heap", remote.board.arch))
    result = remote("check", "memory", "--error-exitcode", "9", "--guard", "keep", "-o", "m.data",
                    "--guard-start", "./planted_heap", "-o", status=9)
    assert "4,000 bytes in 10 blocks" in result.stderr
    assert "Next: perch-host check report -i m.data" in result.stderr
    assert "leak_ten (planted_heap.c:" in remote.read("check", "report", "-i", "m.data").stdout

    remote("check", "threads", "--error-exitcode", "9", "./planted_heap", "_exit", status=3)
    assert remote.read("check", "report").stdout.startswith("No findings.")


@pytest.mark.slow
def test_a_check_names_a_stripped_program_from_the_symbols_here(remote, workload):
    program = workload("planted_heap", remote.board.arch)
    remote.board.put(program.stripped)
    check = "check", "memory", "./planted_heap"
    assert "leak_ten" not in remote(*check).stderr
    result = remote(*check, options=["--symbols", program.symbols])
    assert "leak_ten" in result.stderr and "planted_heap+0x" not in result.stderr
    follow = shlex.split(result.stderr.partition("Next: perch-host ")[2])
    assert "leak_ten (planted_heap.c:" in remote.read(*follow).stdout

    remote.board.write("known", "leak function=leak_ten\n")
    assert "leak_ten" not in (text := remote(
        *check[:2], "--suppressions", "known", check[2],
        options=["--symbols", program.symbols]).stderr) and "4,000 bytes" not in text


def test_a_failed_start_keeps_the_previous_capture(remote):
    (remote.folder / "perf.data").write_text("precious")
    assert "./absent" in remote(*SAMPLING, "./absent", status=127).stderr
    assert os.listdir(remote.folder) == ["perf.data"]
    assert (remote.folder / "perf.data").read_text() == "precious"


def test_ctrl_c_finishes_the_capture_and_fetches(remote):
    with remote.start(*SAMPLING, "sh", "-c", "setsid sleep 999 & exec \"$@\"", "sh",
                      *FOR_EVER) as process:
        wait_until(lambda: samples_in(remote) > 20)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does, to ssh as well
        errors = process.communicate()[1].decode()
    assert process.returncode == 128 + signal.SIGINT and "fetched" in errors
    assert not remote.read("info", "--format", "json").json()["truncated"]
    wait_until(lambda: not remote.processes() & {"perch", "touch_lines", "sleep"})


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP], ids=["closed", "silent"])
def test_a_dropped_link_leaves_a_readable_capture_and_no_process(remote, mishap):
    with remote.start(*SAMPLING, *FOR_EVER, options=["--link-timeout", "10"]) as process:
        wait_until(lambda: samples_in(remote) > 20)
        os.kill(ssh_of(process), mishap)
        assert process.wait() == 1
        wait_until(lambda: not remote.processes() & {"perch", "touch_lines"})
        os.set_blocking(process.stderr.fileno(), False)
        assert b"the link to board dropped" in process.stderr.read()
    assert remote.read("info", "--format", "json").json()["truncated"]
    assert "read_lines" in remote.read("report", "--stdio").stdout


def test_a_place_is_found_or_each_refusal_is_explained(connect):
    remote = connect(private=True)
    remote.board.run("""
        rm /usr/bin/perch; mount -o remount,noexec /tmp; mount -o remount,size=64k /dev/shm
        mkdir /taken /taken/perch-user""")
    (stand_in := remote.folder / "quick to copy").write_text("x" * 70000)
    for place, cause in [("/tmp", "programs may not run from it"), ("/dev/shm", "it is full"),
                         ("/etc", "it is not writable"), ("/no where", "there is no such folder"),
                         ("/taken", "belongs to someone else")]:
        result = remote("version", options=["--place", place, "--perch", stand_in],
                        destination="user@board", status=1)
        assert cause in result.stderr and "--place DIR" in result.stderr
    assert remote.board.run("find /tmp /dev/shm -type f").stdout == ""

    remote.board.run("mount -o remount,ro /dev/shm")
    assert remote("version", destination="user@board").stdout.startswith("perch ")
    remote.board.run("test -x /home/user/perch-user/perch")


def test_top_gets_a_terminal_and_gives_it_back(remote, terminal):
    remote.board.run(f"{' '.join(FOR_EVER)} >/dev/null 2>&1 &")
    terminal.enter("stty -g >before")
    terminal.enter([remote.perch_host, *remote.arguments(["top", "-e", "cpu-clock", "-F", "99"])])
    terminal.wait("read_lines")
    terminal.press("q")
    terminal.wait(without="read_lines")
    terminal.until(lambda _: terminal.ask("pane_current_command") == "sh", "the shell")
    terminal.enter("stty -g | cmp - before && echo mode $((40 + 2))")
    terminal.wait("mode 42")
    assert terminal.ask("alternate_on") == "0"


@pytest.mark.parametrize("name, flags", [
    ("a53", ""), pytest.param("a7", "-Wl,--build-id=none", marks=pytest.mark.slow)])
def test_live_views_name_a_stripped_daemon_from_the_symbols_here(connect, workload, name, flags):
    remote = connect(name)
    program = workload("touch_lines", remote.board.arch, flags)
    remote.board.run("rm touch_lines")
    remote.board.put(program.stripped)
    remote.board.run(f"{' '.join(FOR_EVER)} >/dev/null 2>&1 &")
    top = ["top", "-g", "-e", "cpu-clock:u", "-F", "199", "-p", "touch_lines", "--duration", "0.1"]
    unnamed = remote(*top).stdout
    assert "touch_lines+0x" in unnamed and "read_lines" not in unnamed
    for words in top, ["stack", "-p", "touch_lines"]:
        named = remote(*words, options=["--symbols", program.symbols]).stdout
        assert "read_lines" in named and "main" in named and "touch_lines+0x" not in named


@pytest.mark.parametrize("name, command, expected", [
    ("descriptors", "trace -g --min-duration 45ms ./descriptors bytes 5", "<- nap <- main"),
    ("waits", "lock contention ./waits mutex 5", "mutex  table_lock  look_up"),
], ids=["trace", "lock"])
@pytest.mark.slow
def test_callers_and_locks_are_named_from_the_symbols_here(connect, workload, name, command,
                                                           expected):
    remote = connect()
    program = workload(name, remote.board.arch)
    remote.board.put(program.stripped)
    result = remote(*command.split(), options=["--symbols", program.symbols])
    assert expected in result.stdout + result.stderr
