"""The recorder's threads under ThreadSanitizer, which ends perch with 66 at the first race."""

import signal
from pathlib import Path

import pytest
from harness import BUILD
from harness.programs import Program
from recordings import count_by, stacks_of, wait_until

# ThreadSanitizer needs the addresses that it was built for.
SANITIZED = ("-R", BUILD / "races/perch.unstripped")
STRICT = {"TSAN_OPTIONS": "halt_on_error=1"}
CLOCK = ("-e", "cpu-clock:u")


@pytest.fixture
def setarch(tmp_path):
    return Program("setarch", tmp_path)


def test_threads_forks_and_new_files_while_recording(setarch, workload, perch_host):
    script = f"ls -l /; {workload('recorded')} thread=one fault=500 storm=20 child=300 spin=1200"
    setarch(*SANITIZED, "record", "-g", *CLOCK, "-F", 500, "--", "sh", "-c", script, env=STRICT)
    assert count_by(-1, stacks_of(perch_host))["hot_loop"] > 300


def test_an_overloaded_queue_and_a_size_limit(setarch, workload, perch_host):
    setarch(*SANITIZED, "record", "-g", "-e", "page-faults:u", "-c", 1, "-m", "256K", "--max-size",
            "200K", "--", workload("recorded"), *["fault=20000"] * 5, env=STRICT)
    assert count_by(-1, stacks_of(perch_host))["touch_pages"] > 0


def test_top_on_a_running_process(setarch, workload, tmp_path):
    with Program(workload("recorded"), tmp_path).start("thread=one", "spin=0") as running:
        shown = setarch(*SANITIZED, "top", "-g", *CLOCK, "-F", 300, "-p", running.pid,
                        "--no-metrics", "-d", "0.3", "--duration", "1s", env=STRICT)
    assert "hot_loop" in shown.stdout


def test_a_signal_ends_the_recording(setarch, workload, tmp_path, perch_host):
    with setarch.start(*SANITIZED, "record", "-g", *CLOCK, "-F", 300, "--", workload("recorded"),
                       "child=200", "wait", env=STRICT) as recorder:
        assert recorder.stdout.readline() == b"waiting\n"
        wait_until((tmp_path / "perf.data").exists)
        # Outside a blocking call, ThreadSanitizer runs a handler late and on a copy of its context.
        # perch's handler then cannot block the signal, and catches it for ever.
        wait_until(lambda: "poll" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        recorder.send_signal(signal.SIGTERM)
        assert recorder.wait(20) == 128 + signal.SIGTERM, recorder.stderr.read1()
    assert count_by(-1, stacks_of(perch_host))["hot_loop"] > 0
