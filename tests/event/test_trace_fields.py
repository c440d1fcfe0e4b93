"""Tracepoints print as the kernel prints them, whatever its word size."""

import json
import re
from collections import Counter, defaultdict

import pytest
from made_trace import Trace

TRACEFS = "/sys/kernel/tracing"
PATTERNS = ("sched:* raw_syscalls:* timer:* irq:* ipi:* kmem:* signal:* task:* rcu:* filelock:* "
            "tcp:* sock:* net:* skb:* fib:* fib6:* neigh:* mmap:* mmap_lock:* pagemap:* filemap:* "
            "workqueue:* power:* percpu:* rseq:* lock:*").split()

# The kernel leaves some bytes of the first two unset, and drops some samples of the third.
NOT_COMPARABLE = {"fib_table_lookup", "neigh_create", "sched_stat_runtime"}
# While a ring wakes its reader, the kernel mutes tracepoints for perf events: see perf_pending_irq.
READER_WOKEN = re.compile(r" ..h.. .* sched_wak\w+: comm=perch .*")


@pytest.fixture(scope="module", params=["a53", "a7"])
def traced(request, borrow_board, workload):
    """One run, as the kernel's trace file and as a capture, which the board also prints."""
    with borrow_board(request.param, private=True) as board:
        board.put(workload("kernel_work", board.arch))
        systems = board.run(f"ls {TRACEFS}/events").stdout.split()
        patterns = [pattern for pattern in PATTERNS if pattern[:-2] in systems]
        board.run(f"""
            ip link set lo up
            echo 0 >{TRACEFS}/options/hash-ptr; echo 0 >{TRACEFS}/tracing_on
            echo 8192 >{TRACEFS}/buffer_size_kb
            echo '{' '.join(patterns)}' >{TRACEFS}/set_event
            perch record -a -m 2048 -e '{','.join(patterns)}' -- sh -c '
                echo 1 >{TRACEFS}/tracing_on; ./kernel_work; echo 0 >{TRACEFS}/tracing_on'
            cat {TRACEFS}/trace >trace; perch script -F event,trace >script""")
        yield [board.get(name) for name in ("trace", "perf.data", "script")]


def lines_by_event(pattern, text):
    lines = defaultdict(Counter)
    for event, fields in re.findall(pattern, text, re.M):
        # The address of a struct page follows from variables that only the kernel has.
        lines[event][re.sub(r"\bpage=\S+", "page=", fields.strip())] += 1
    return lines


def assert_as_the_kernel_prints(script, trace):
    kernel = lines_by_event(r" \d+\.\d{6}: (\w+): (.*)$", READER_WOKEN.sub("", trace.read_text()))
    ours = lines_by_event(r"^ *\w+:(\w+): (.*)$", script)
    wrong = {event: (next(iter(lines.keys() - ours[event].keys())), list(ours[event])[:1])
             for event, lines in kernel.items()
             if lines.keys() - ours[event].keys() and event not in NOT_COMPARABLE}
    assert wrong == {}
    assert len(kernel) > 50
    assert any(line.endswith(" = -2") for line in ours["sys_exit"])
    assert "Start context switch" in ours["rcu_utilization"]


def test_script_prints_what_the_trace_file_holds(traced, perch_host):
    trace, capture, boards_script = traced
    script = perch_host("script", "-F", "event,trace", "-i", capture).stdout
    assert_as_the_kernel_prints(script, trace)
    assert script == boards_script.read_text()


def test_constant_strings_reach_the_exports(traced, perch_host, perf):
    trace, capture, _ = traced
    perch_host("export", "--format", "perf", "-i", capture, "-o", "plain.data")
    assert_as_the_kernel_prints(
        perch_host("script", "-F", "event,trace", "-i", "plain.data").stdout, trace)
    assert "Start context switch" in perf("script", "-f", "-F", "trace", "-i", "plain.data").stdout
    events = json.loads(perch_host("export", "--format", "trace", "-i", capture).stdout)
    arguments = [event.get("args", {}) for event in events["traceEvents"]]
    assert {"s": "Start context switch"} in arguments
    assert any(fields.get("ret") == -2 for fields in arguments)


def test_constant_strings_of_perfs_captures_are_read(arm_board, perch_host):
    arm_board.run("perf record -e rcu:rcu_utilization -o perf.data sleep 0.1")
    assert "Start context switch" in perch_host("script", "-i", arm_board.get("perf.data")).stdout


@pytest.mark.parametrize("printing, text", [
    ('"%d %u %lld %hd %hhu", REC->prio, REC->prio, (s64)REC->prio, REC->prio, REC->prio',
     "-2 4294967294 -2 -2 254"),
    ('"%s %d %d", REC->prio < 0 ? "error" : "fine", REC->prio / 2, REC->prio >> 1', "error -1 -1"),
    ('"%d %d %d", 1 + 2 * REC->pid - 3, REC->prio < 1U, !REC->pid || ~REC->prio', "8 0 1"),
    ('"[%5d|%-4s|%05d|%#x|%.1s|%*d] 1%%", REC->prio, REC->comm, REC->prio, 0, REC->comm, 3, 7',
     "[   -2|t5  |-0002|0x0|t|  7] 1%"),
    ('"%s %s", __print_flags(7, "|", { 1, "A" }, { 4, "C" }), __print_symbolic(REC->prio, '
     '{ -2, "ENOENT" })', "A|C|0x2 ENOENT"),
    ('"%s %s %c", __print_hex(REC->comm, 2), __print_array(REC->comm, 2, 1), REC->comm[1]',
     "74 35 {0x74,0x35} 5"),
    ('"%pI4 %pM %*phD", REC->comm, REC->comm, 2, REC->comm', "116.53.0.0 74:35:00:00:00:00 74-35"),
    ('"%d %d", REC->target_cpu ?: 9, REC->pid ?: 9', "9 5"),
    ('"name="%s", age=%lu", REC->comm, (jiffies - REC->pid) / 250', 'name="t5", age=?')])
def test_arguments_follow_the_rules_of_c(perch_host, tmp_path, printing, text):
    trace = Trace(waking_print=printing, priorities={5: -2})
    trace.wake(0, 5)
    (tmp_path / "perf.data").write_bytes(bytes(trace))
    assert perch_host("script", "-F", "trace").stdout.strip() == text
