"""`perch record` on this machine: targets, endings, limits, and perf as a reader."""

import fcntl
import os
import pty
import re
import select
import shutil
import signal
import termios
import time
from datetime import datetime
from pathlib import Path

import pytest
from harness import TIMEOUT_S
from harness.programs import Program
from recordings import count_by, info_of, perf_sample_count, stacks_of, wait_until

CLOCK = ("-e", "cpu-clock:u")
EVERY_FAULT = ("-e", "page-faults:u", "-c", 1)
# The rings then hold all of a burst, however late the recorder runs.
FAULT_STACKS = (*EVERY_FAULT, "--call-graph", "dwarf,2048", "-m", "4M")
CAPTURE = ("-i", "perf.data")  # perf would read its standard input, a pipe


@pytest.fixture
def program(workload, tmp_path):
    return Program(workload("recorded"), tmp_path)


def samples_so_far(perch):
    result = perch("info", "--format", "json", status=None)
    return result.json()["samples"] if result.status == 0 else 0


def await_pause(process):
    assert process.stdout.readline() == b"waiting\n"


def resume(process):
    process.stdin.write(b"\n")
    process.stdin.flush()


@pytest.mark.parametrize("options", [
    "", "-z", "--no-compress", "-g", "--call-graph fp", "--call-graph dwarf,4096", "-m 64",
    "-g -e page-faults:u -e task-clock:u", "-c 500000"])
def test_perf_reads_the_same_samples(perch, perf, program, options):
    closing = perch("record", *CLOCK, *options.split(), "--", program, "spin=40", "child=20").stderr
    info = info_of(perch)
    assert info["samples"] == perf_sample_count(perf("report", "--stats", *CAPTURE)) > 0
    assert f" {info['samples']:,} samples" in closing and "none lost" in closing
    assert (info["compressed"], info["truncated"]) == (options != "--no-compress", False)
    assert "hot_loop" in perf("report", "--stdio", *CAPTURE).stdout


def test_perf_reads_the_stacks_that_perch_unwound(perch, perf, program):
    perch("record", *FAULT_STACKS, program, "fault=100")
    script = perf("script", *CAPTURE, "-F", "ip,sym", "--no-inline").stdout
    stacks = [sample.split()[1::2] for sample in script.split("\n\n")]
    assert sum(names[:2] + names[-1:] == ["touch_pages", "main", "_start"]
               for names in stacks) == 100


@pytest.mark.parametrize("period", [1, 10])
def test_a_period_gives_its_exact_number_of_samples(perch, perch_host, program, period):
    one_cpu = {min(os.sched_getaffinity(0))}  # each CPU counts towards the period by itself
    perch("record", "-e", "page-faults:u", "-c", period, "-m", "1M", program, "fault=3000",
          preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert count_by(-1, stacks_of(perch_host))["touch_pages"] == 3000 / period


def test_several_events_keep_their_own_samples(perch, perch_host, program):
    perch("record", "-e", "cpu-clock:u,software/config=2,period=1/u", program, "spin=40",
          "fault=500")
    clock, faults = (count_by(-1, stacks_of(perch_host, "perf.data", "-e", event["name"]))
                     for event in info_of(perch)["events"])
    assert clock.most_common(1)[0][0] == "hot_loop"
    assert faults["touch_pages"] == 500


def test_a_stream_holds_only_the_capture_and_writes_no_file(perch, perf, program, tmp_path):
    result = perch("record", *CLOCK, "-g", "-o", "-", "sh", "-c", f"echo spoken; {program} spin=40",
                   env={"HOME": tmp_path, "TMPDIR": tmp_path})
    assert "spoken" in result.stderr and not list(tmp_path.iterdir())
    info = perch("info", "--format", "json", "-i", "-", stdin=result.stdout_bytes).json()
    assert (info["layout"], info["truncated"]) == ("pipe", False)
    script = perf("script", "-G", "-F", "tid", "-i", "-", stdin=result.stdout_bytes)
    assert len(script.stdout.split()) == info["samples"] > 0


def test_a_stream_ends_when_its_reader_goes(perch):
    with perch.start("record", *CLOCK, "-o", "-", "sleep", 1000) as recorder:
        assert recorder.stdout.read(8) == b"PERFILE2"
        recorder.stdout.close()
        assert recorder.wait(TIMEOUT_S) == 1
        assert b"Broken pipe" in recorder.stderr.read()


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_status_is_the_commands(perch, script, status):
    perch("record", *CLOCK, "sh", "-c", script, status=status)
    assert not info_of(perch)["truncated"]


def test_the_previous_capture_is_kept_and_both_are_private(perch, tmp_path):
    perch("record", *CLOCK, "true")
    previous = (tmp_path / "perf.data").read_bytes()
    perch("record", *CLOCK, "true", umask=0)
    assert (tmp_path / "perf.data.old").read_bytes() == previous
    assert {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {
        "perf.data": 0o600, "perf.data.old": 0o600}


@pytest.mark.parametrize("arguments, status, cause", [
    ("./absent", 127, "cannot run ./absent"),
    ("-e no_such_event touch ran", 2, "no_such_event"),
    ("-p 99999999 touch ran", 1, "no process 99999999"),
    ("-C 1000 touch ran", 2, "CPU 1000"),
    ("--max-size 100 touch ran", 2, "no room"),
    ("-F 99 -c 1000 touch ran", 2, "give one of them"),
    ("-F 0 touch ran", 2, "-F takes"),
    ("-m lots touch ran", 2, "-m takes"),
    ("-m 512pages touch ran", 2, "-m takes"),
    ("--call-graph lbr touch ran", 2, "dwarf,SIZE"),
    ("--call-graph dwarf,1M touch ran", 2, "65528"),
    ("-e cycles --filter process_data touch ran", 2, "perch report -S process_data"),
    ("-o absent/perf.data touch ran", 1, "-o -"),
])
def test_a_failed_start_says_why_and_changes_nothing(perch, tmp_path, arguments, status, cause):
    before = {"perf.data": "previous", "perf.data.old": "older"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    assert cause in perch("record", *arguments.split(), status=status).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options, threads", [
    ((), {"recorded", "early", "late", "child"}), (("--no-inherit",), {"recorded", "early"})])
def test_attaching_finds_threads_and_follows_new_ones(perch, perch_host, program, tmp_path,
                                                      options, threads):
    with program.start("thread=early", "wait", "thread=late", "child=60", "spin=60") as target:
        await_pause(target)
        with perch.start("record", *CLOCK, "-g", *options, "-p", target.pid) as recorder:
            wait_until((tmp_path / "perf.data").exists)
            resume(target)
            assert recorder.wait(TIMEOUT_S) == 0
    stacks = stacks_of(perch_host)
    assert set(count_by(0, stacks)) == threads
    assert {names[-1] for names in stacks if names[0] == "early"} == {"thread_loop"}
    assert info_of(perch)["stacks"]["complete"] >= 0.99 * stacks.total()


def test_one_thread_is_sampled_for_as_long_as_a_command_runs(perch, perch_host, program):
    with program.start("thread=wanted", "thread=other", "wait") as target:
        await_pause(target)
        (tid,) = (task.name for task in Path(f"/proc/{target.pid}/task").iterdir()
                  if (task / "comm").read_text() == "wanted\n")
        perch("record", *CLOCK, "-t", tid, "--", program, "spin=150")
        assert target.poll() is None
    assert set(stacks_of(perch_host)) == {("wanted", "thread_loop")}


def test_a_duration_ends_the_command_and_the_capture_has_the_time_of_day(perch, program):
    before = int(time.time())
    perch("record", *CLOCK, "--duration", "200ms", program, "spin=0")
    info = info_of(perch)
    assert not info["truncated"]
    assert before <= datetime.fromisoformat(info["started"]).timestamp() <= time.time()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_a_signal_finishes_the_file(perch, perf, program, number):
    with perch.start("record", *CLOCK, program, "spin=30", "wait",
                     preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as recorder:
        await_pause(recorder)
        recorder.send_signal(number)
        assert recorder.wait(TIMEOUT_S) == 128 + number
    info = info_of(perch)
    assert not info["truncated"]
    assert info["samples"] == perf_sample_count(perf("report", "--stats", *CAPTURE)) > 0


def test_a_hangup_is_ignored_under_nohup(perch, perch_host, program, tmp_path):
    with Program("nohup", tmp_path).start(perch, "record", *EVERY_FAULT, program, "wait",
                                          "spin=100", "fault=200") as recorder:
        await_pause(recorder)
        recorder.send_signal(signal.SIGHUP)
        resume(recorder)
        assert recorder.wait(TIMEOUT_S) == 0
    assert count_by(-1, stacks_of(perch_host))["touch_pages"] == 200


def test_a_terminal_shows_progress_and_ctrl_c_finishes(perch, program):
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows(pattern):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown)

    with perch.start("record", *CLOCK, program, "spin=30", "wait", env={"TERM": "vt100"},
                     stdin=terminal, stdout=terminal, stderr=terminal,
                     preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as recorder:
        wait_until(lambda: shows(rb"\[recording: \d+ s, [1-9]\d* samples, [\d.]+ KiB\]"))
        os.write(screen, b"\x03")
        recorder.wait(TIMEOUT_S)
        wait_until(lambda: shows(rb"wrote perf.data"))
    os.close(screen)
    os.close(terminal)
    assert not info_of(perch)["truncated"]


def test_after_kill_9_every_flushed_sample_has_its_stack_and_names(perch, perch_host, program,
                                                                   tmp_path):
    shutil.copy(program, tmp_path / "gone")
    with perch.start("record", *FAULT_STACKS, "./gone", "fault=700", "wait") as recorder:
        await_pause(recorder)
        wait_until(lambda: samples_so_far(perch) > 700 and
                   count_by(-1, stacks_of(perch_host))["touch_pages"] == 700)
        recorder.kill()
    (tmp_path / "gone").unlink()
    assert info_of(perch)["truncated"]
    assert "ends early" in perch("report").stderr
    assert sum(count for names, count in stacks_of(perch_host).items()
               if names[-2:] == ("main", "touch_pages")) == 700


@pytest.mark.parametrize("limit, options", [
    (8192, ""), (20001, "-g"), (70000, "-g --no-compress"), (16384, "-g -o -")])
def test_the_size_limit_is_hard_and_the_capture_whole(perch, perf, program, tmp_path, limit,
                                                      options):
    result = perch("record", *EVERY_FAULT, "--max-size", limit, *options.split(), program,
                   *["fault=2000"] * 20, "wait", status=None)
    capture = tmp_path / "perf.data"
    if result.stdout_bytes.startswith(b"PERFILE2"):
        capture.write_bytes(result.stdout_bytes)
    assert "Stopped at the limit" in result.stderr
    assert limit - 3000 < capture.stat().st_size <= limit
    info = info_of(perch)
    assert not info["truncated"]
    assert info["samples"] == len(perf("script", "-G", "-F", "tid", *CAPTURE).stdout.split())


def test_what_a_stopped_recorder_loses_is_counted(perch, perch_host, program):
    with perch.start("record", *EVERY_FAULT, "-m", 4, program, "wait", "fault=20000",
                     "wait") as recorder:
        await_pause(recorder)
        recorder.send_signal(signal.SIGSTOP)
        os.waitpid(recorder.pid, os.WUNTRACED)
        resume(recorder)
        await_pause(recorder)
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: samples_so_far(perch))
        closing = recorder.communicate(b"\n", TIMEOUT_S)[1].decode()
    lost = info_of(perch)["lost"]
    kept = count_by(-1, stacks_of(perch_host))["touch_pages"]
    assert kept < 5000
    assert 20000 <= kept + lost < 20100  # the program's own few faults may be lost too
    assert f"{lost:,} lost" in closing and "raise -m" in closing
    assert f"Lost Samples: {lost}" in perch("report").stdout.replace(",", "")


def test_memory_does_not_follow_the_processes_that_have_gone(perch, program):
    def private_kib_after(recorder):
        await_pause(recorder)
        status = Path(f"/proc/{recorder.pid}/status").read_text()
        resume(recorder)
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    # The queue and the compressor's window fill during the first ten thousand.
    with perch.start("record", *CLOCK, "-g", program, "storm=12000", "wait", "storm=12000",
                     "wait") as recorder:
        early, late = private_kib_after(recorder), private_kib_after(recorder)
    assert late - early < 500


def test_a_program_that_was_replaced_keeps_its_own_names(perch, perch_host, program, workload,
                                                         tmp_path):
    shutil.copy(program, tmp_path / "app")
    with Program(tmp_path / "app", tmp_path).start("thread=worker", "wait") as target:
        await_pause(target)
        shutil.copy(workload("touch_lines"), tmp_path / "new")
        (tmp_path / "new").rename(tmp_path / "app")
        perch("record", *CLOCK, "-g", "-p", target.pid, program, "spin=100")
    assert set(count_by(-1, stacks_of(perch_host))) == {"thread_loop"}
    assert info_of(perch)["stacks"]["incomplete"] == {}
