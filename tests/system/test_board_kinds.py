"""Each emulated board has the trait that it is there for, as Debian's perf and sysfs see it."""

import socket

import pytest
from harness import TIMEOUT_S
from harness.boards import QUICK_PERF_RECORD

PMUS = "/sys/bus/event_source/devices"


def count(board, event):
    return board.run(f"perf stat -x, -e {event} true").stderr.split(",")[0]


def sample_count(board):
    board.run(f"{QUICK_PERF_RECORD} -e cycles:u -c 2000 true")
    return len(board.run("perf script -F period").stdout.split())


def test_stock_boards_count_exactly_and_sample(arm_board):
    arm_board.run("sysctl -w kernel.randomize_va_space=0")
    assert int(count(arm_board, "instructions:u")) == int(count(arm_board, "instructions:u")) > 0
    assert count(arm_board, "r17") == "0"
    assert sample_count(arm_board) > 0


def test_dead_interrupt_counts_but_never_samples(boards):
    board = boards("dead-interrupt")
    assert int(count(board, "cycles")) > 0
    assert sample_count(board) == 0


@pytest.mark.parametrize("name, event, expected", [
    ("a9", "cycles:u", "<not supported>"),
    ("no-pmu", "cycles", "<not supported>"),
    ("blocked", "r08", "0"),
])
def test_faulty_counters(boards, name, event, expected):
    assert count(boards(name), event) == expected


@pytest.mark.parametrize("name, script, expected", [
    ("big-little", f"cat {PMUS}/armv8_cortex_a53/cpus {PMUS}/armv8_cortex_a72/cpus", "0-1\n2-3"),
    ("pauth", "grep -o paca /proc/cpuinfo", "paca"),
    ("rt", "uname -v | grep -o PREEMPT_RT", "PREEMPT_RT"),
    ("linux-5.10", "uname -r | cut -d. -f1,2", "5.10"),
    ("16k", "awk '/KernelPageSize/ { print $2; exit }' /proc/self/smaps", "16"),
])
def test_traits(boards, name, script, expected):
    assert boards(name).run(script).stdout.strip() == expected


def test_changes_reach_the_board(boards):
    board = boards("a53", cpus=2, memory_mib=256, model='A "quoted" board',
                   compatible=("raspberrypi,4-model-b", "brcm,bcm2711"))
    assert board.run("nproc").stdout == "2\n"
    assert 200 < int(board.read("/proc/meminfo").split()[1]) / 1024 < 256
    assert board.read("/proc/device-tree/model") == 'A "quoted" board\0'
    assert board.read("/proc/device-tree/compatible") == "raspberrypi,4-model-b\0brcm,bcm2711\0"


def test_dropbear_answers_on_the_forwarded_port(boards):
    board = boards("a53", forward_port=22)
    board.run("dropbear -R >/dev/null 2>&1")
    with socket.create_connection(("127.0.0.1", board.port), TIMEOUT_S) as connection:
        assert connection.makefile("rb").readline().startswith(b"SSH-2.0-dropbear")
