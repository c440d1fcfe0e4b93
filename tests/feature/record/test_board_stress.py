"""Recording and counting on an emulated board that is crowded, starved or changing."""

import pytest
from pytest import approx

RECORD = "perch record -g -e cpu-clock -F 999"
START_THREADS = ("rm -f go ready; mkfifo go; ./crowd threads {} 1000000 <>go >ready & "
                 "until [ -s ready ]; do sleep 0.1; done")
RELEASE = "sh -c 'echo >go; sleep 99'"


def folded(perch_host, board, program):
    """Samples by stack, of the board's perf.data, which must be whole."""
    capture = board.get("perf.data")
    assert not perch_host("info", "-i", capture, "--format", "json").json()["truncated"]
    lines = perch_host("export", "--format", "folded", "-i", capture, "--symbols", program.symbols,
                       "--sysroot", board.sysroot).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def samples_in(stacks, function):
    return sum(count for stack, count in stacks.items() if f";{function}" in stack)


@pytest.fixture
def crowded(boards, workload):
    def open_board(name="a53", **changes):
        board = boards(name, **changes)
        program = workload("crowd", board.arch)
        board.put(program.stripped)
        return board, program

    return open_board


@pytest.mark.slow
def test_1000_threads_that_wake_at_once_are_all_sampled(crowded, perch_host):
    board, program = crowded()
    board.run(f"{START_THREADS.format(1000)}; ulimit -S -n 64; {RECORD} -p $! -- {RELEASE}")
    found = perch_host("info", "-i", board.get("perf.data"), "--format", "json").json()
    assert (found["samples"], found["lost"]) == (approx(1000 * 2, rel=0.05), 0)
    stacks = folded(perch_host, board, program)
    assert len({stack.split(";")[0] for stack in stacks if ";spin" in stack}) == 1000


@pytest.mark.parametrize("threads, nice", [(3, "0"), (300, "-20")])
def test_the_unwinding_thread_is_raised_before_a_crowd_wakes(crowded, threads, nice):
    """Preempted inside malloc, it would stall the reader. The command must not inherit this."""
    board, _ = crowded()
    nices = "sh -c 'sleep 0.5; cut -d\" \" -f19 /proc/$PPID/stat /proc/$$/stat'"
    run = board.run(f"{START_THREADS.format(threads)}; {RECORD} -p $! -- {nices}; kill $!")
    assert run.stdout.split() == [nice, "0"]


@pytest.mark.slow
def test_counting_1000_threads_adds_them_all(crowded):
    board, _ = crowded()
    result = board.run(f"{START_THREADS.format(1000)}; perch stat --format json "
                       f"-e instructions:u -p $! -- {RELEASE}").json()
    assert result["events"]["instructions:u"]["value"] == approx(1000 * 2e6, rel=0.02)


def test_a_storm_of_short_processes_keeps_their_names(crowded, perch_host):
    board, program = crowded()
    board.run(f"{RECORD} -a ./crowd processes 300 1000000")
    stacks = folded(perch_host, board, program)
    assert samples_in(stacks, "main;spin") == approx(300 * 2, rel=0.1)


def test_a_cpu_may_leave_and_return_during_a_run(crowded, perch_host):
    board, program = crowded(cpus=2, private=True)
    script = ("sh -c 'online=/sys/devices/system/cpu/cpu1/online; "
              "taskset 2 ./crowd spin 50000000; echo 0 >$online; ./crowd spin 50000000; "
              "echo 1 >$online; sleep 3; taskset 2 ./crowd spin 50000000'")
    for target in "", "-a":
        board.run(f"{RECORD} {target} {script}")
        assert samples_in(folded(perch_host, board, program), "spin") == approx(300, rel=0.1)
    result = board.run(f"perch stat --format json -e instructions:u {script}").json()
    assert result["events"]["instructions:u"]["value"] == approx(3e8, rel=0.02)


def test_64_mb_of_free_memory_is_enough(crowded, perch_host):
    board, program = crowded(cpus=4, private=True)
    board.run("""
        free=$(awk '/MemAvailable/ {print int($2 / 1024)}' /proc/meminfo)
        mount -o remount,size=100% /tmp; fallocate -l $((free - 64))M /tmp/ballast""")
    # The emulated CPUs take long turns, so a recorder on another one would be late at random.
    board.run(f"taskset 1 {RECORD} -a ./crowd spin 100000000")
    assert "crowd" in board.run("perch report --stdio").stdout
    board.run("perch stat ./crowd spin 1000")
    # They share one clock too, so work on the other ones makes the loop last longer.
    assert samples_in(folded(perch_host, board, program), "main;spin") >= 195
    assert board.run("perch info --format json").json()["lost"] == 0
    assert "Out of memory" not in board.run("dmesg").stdout


def test_an_ordinary_user_out_of_descriptors_is_told_the_limit(crowded, perch_host):
    board, program = crowded()
    board.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    for command in RECORD, "perch stat":
        refusal = board.run(f"{START_THREADS.format(100)}; ulimit -n 32; {command} -p $! -- true; "
                            "status=$?; kill $!; rm go ready; exit $status", user=True, status=1)
        assert "ulimit -Hn" in refusal.stderr
    assert board.run("ls").stdout == "crowd\n"
    board.run(f"ulimit -n 32; {RECORD} ./crowd spin 50000000", user=True)
    assert samples_in(folded(perch_host, board, program), "main;spin") == approx(100, rel=0.1)
    board.run("echo 3 >/proc/sys/kernel/perf_event_paranoid")


@pytest.mark.parametrize("name", ["linux-5.10", "16k"])
def test_the_main_job_on_other_kernels(crowded, perch_host, name):
    board, program = crowded(name)
    result = board.run("perch stat --format json -e instructions:u ./crowd spin 50000000").json()
    assert result["events"]["instructions:u"]["value"] == approx(1e8, rel=0.01)
    board.run("perch record -g -c 1000000 ./crowd spin 50000000")
    assert samples_in(folded(perch_host, board, program), "main;spin") == approx(100, rel=0.1)
