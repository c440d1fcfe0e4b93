"""Every command of perch on unusual kernels: it gives the right answer, or says what is lacking.

Each command in perch's help has a test here that is named for it.
"""

import json
import re
import struct
from dataclasses import dataclass

import pytest
from pytest import approx
from recordings import count_by, stacks_of


@dataclass(frozen=True)
class Kernel:
    board: str
    version: str | None  # the one that the board imitates
    lacks: tuple[str, ...]  # by the names of the doctor's checks

    def __str__(self):
        return f"{self.board}-{self.version}" if self.version else self.board


BOARDS = [
    Kernel("minimal", None, ("kernel_symbols", "tracefs", "system_calls", "kprobes", "uprobes",
                             "watchpoints")),
    Kernel("a15-smp", None, ()),
]
IMITATED = [
    Kernel("a53", "3.10", ("stack_sampling", "system_calls", "kprobes", "uprobes")),
    Kernel("a53", "4.4", ("kprobes", "uprobes")),
    Kernel("a53", "4.9", ("uprobes",)),
    Kernel("a53", "4.14", ()),
    Kernel("a7", "3.10", ("stack_sampling", "uprobes")),
    Kernel("a7", "4.4", ()),
    Kernel("a7", "4.9", ()),
    Kernel("a7", "4.14", ()),
]
# What a command must say without each: words of the cause, then words of the remedy.
EXPLANATIONS = {
    "tracefs": ("has no tracefs", "CONFIG_FTRACE=y"),
    "system_calls": ("system.call", "newer kernel"),
    "kprobes": ("has no kprobes", "CONFIG_KPROBE_EVENTS=y"),
    "uprobes": ("has no uprobes", "CONFIG_UPROBE_EVENTS=y"),
    "watchpoints": ("watchpoint", "CONFIG_HAVE_HW_BREAKPOINT"),
    "kernel_symbols": ("no names of its functions", "CONFIG_KALLSYMS=y"),
}
NEED_TRACEFS = {"system_calls", "kprobes", "uprobes"}

ROUNDS = 5_000_000
LOOP = f"./counted_loop {ROUNDS}"
# A kernel's uprobes cannot take Thumb code, and its call chains need the old ARM frame.
ARM_FLAGS = "-marm -mapcs-frame -fno-omit-frame-pointer"


class Bench:
    """A board under one kernel. What several tests read is recorded once."""

    def __init__(self, board, kernel, prefix):
        self.board, self.kernel, self._prefix = board, kernel, prefix
        self._results = {}

    def run(self, script, **options):
        return self.board.run([*self._prefix.split(), "sh", "-c", script], **options)

    def json(self, arguments):
        return self.run(f"perch {arguments} --format json").json()

    def once(self, script):
        if script not in self._results:
            self._results[script] = self.run(script, status=None)
        return self._results[script]

    def explains(self, result, *needs):
        """True if the kernel lacks one of `needs`: then the result must say so, with the remedy."""
        if NEED_TRACEFS.intersection(needs):
            needs = ("tracefs", *needs)
        lacking = next((need for need in needs if need in self.kernel.lacks), None)
        if lacking:
            said = " ".join(result.stderr.split())
            assert re.search(".*".join(EXPLANATIONS[lacking]), said), result
        return bool(lacking)

    def refuses(self, result, *needs):
        """As explains, and the command must fail then, and only then."""
        is_refused = self.explains(result, *needs)
        result.expect(int(is_refused))
        return is_refused


def open_bench(kernel, borrow_board, workload, old_kernel):
    with borrow_board(kernel.board) as board:
        for name in "counted_loop", "waits", "two_phases", "calls", "planted_heap":
            board.put(workload(name, board.arch, ARM_FLAGS if board.arch == "armv7" else ()))
        yield Bench(board, kernel, old_kernel(board, kernel.version) if kernel.version else "")


# `make test` meets each version on one of the two boards.
IN_EVERY_RUN = {"a53-3.10", "a7-4.4", "a53-4.9", "a7-4.14"}


@pytest.fixture(scope="module", ids=str, params=BOARDS + [
    pytest.param(kernel, marks=() if str(kernel) in IN_EVERY_RUN else pytest.mark.slow)
    for kernel in IMITATED])
def bench(request, borrow_board, workload, old_kernel):
    yield from open_bench(request.param, borrow_board, workload, old_kernel)


def counts(bench):
    bench.once(f"perch stat --format json -o stat.json {LOOP}").expect(0)
    return "stat.json"


def stacks(bench):
    """Three rounds of 30 ms asleep, 10 ms asleep and 5 ms in spin_until."""
    bench.once("perch record -g -e cycles:u -o stacks.data ./waits sleeps 3").expect(0)
    return "stacks.data"


def schedule(bench):
    """Twice, `control` waits 8 ms for `hog`, which runs for 10."""
    return bench.once("perch sched record -o sched.data ./waits delay 2")


def heap(bench):
    return bench.once("perch heap record -o heap.data ./planted_heap").expect(0)


def memory_check(bench):
    return bench.once("perch check memory --error-exitcode 9 -o check.data ./planted_heap")


def locks(bench):
    """Twice, look_up waits 20 ms for table_lock."""
    return bench.once("perch lock record -o lock.data ./waits mutex 2")


def test_no_command_is_left_out(boards):
    commands = re.findall(r"(?m)^  (\S+(?: \S+)?)  ", boards("minimal").run("perch --help").stdout)
    assert "stat" in commands
    assert [name for name in commands if f"test_{name.replace(' ', '_')}" not in globals()] == []


def test_doctor(bench):
    checks = {check["id"]: check
              for check in bench.run("perch doctor --format json").json()["checks"]}
    troubles = {name for name, check in checks.items() if check["status"] != "pass"}
    if bench.board.arch == "armv7" and "uprobes" not in bench.kernel.lacks:
        assert "cannot probe Thumb" in checks["uprobes"]["detail"]
        troubles.remove("uprobes")
    assert troubles == {"cache_events", *bench.kernel.lacks}  # stock QEMU has no cache events
    assert all(check["remedy"] for check in checks.values() if check["status"] == "warn")
    assert all("was hit" in checks[name]["detail"] for name in NEED_TRACEFS - troubles)
    assert bench.board.run("cat /sys/kernel/tracing/[ku]probe_events", status=None).stdout == ""


def test_stat(bench):
    result = json.loads(bench.board.read(counts(bench)))
    # Starting the program adds a little. An emulated instruction takes one cycle.
    assert 1 <= result["events"]["instructions"]["value"] / (2 * ROUNDS) < 1.15
    assert result["metrics"]["ipc"]["value"] == approx(1, abs=0.02)
    misses = result["metrics"]["l2_mpki"]
    assert misses["value"] is None and misses["reason"]


def test_stat_of_a_watchpoint(bench):
    result = bench.run("perch stat -e mem:0x1000:rw true", status=None)
    if not bench.explains(result, "watchpoints"):
        assert re.search(r"(?m)^ +0 +mem:0x1000:rw", result.expect(0).stderr)


def test_stat_report(bench):
    before = json.loads(bench.board.read(counts(bench)))
    after = bench.json(f"stat report -i {counts(bench)}")
    assert after["metrics"]["ipc"]["value"] == approx(before["metrics"]["ipc"]["value"])


def test_diff(bench):
    bench.run(f"perch stat --format json -o twice.json ./counted_loop {2 * ROUNDS}")
    instructions = bench.json(f"diff {counts(bench)} twice.json")["events"]["instructions"]
    assert instructions["difference"] == approx(2 * ROUNDS, rel=0.05)


def test_record(bench, perch_host):
    """With a metric, and in the kernel too. QEMU's late interrupts would upset a frequency."""
    result = bench.run(f"perch record -M ipc -c 250007 -o ipc.data ./counted_loop {4 * ROUNDS}")
    bench.explains(result, "kernel_symbols")
    hottest = perch_host("report", "--format", "json", "-i",
                         bench.board.get("ipc.data")).json()["entries"][0]
    assert hottest["symbol"] == "spin" and hottest["share"] > 0.8
    assert hottest["metrics"]["ipc"]["value"] == approx(1, abs=0.1)


def test_record_of_stacks(bench, perch_host):
    found = stacks_of(perch_host, bench.board.get(stacks(bench)))
    spinning = {names: count for names, count in found.items() if names[-1] == "spin_until"}
    assert sum(spinning.values()) == approx(60, rel=0.25)  # 15 ms at 4 kHz
    assert set(count_by(-2, spinning)) == {"sleeper"}


def test_record_of_waits(bench):
    bench.run("perch record --off-cpu -e cpu-clock:u -F 99 -o off.data ./waits sleeps 3")
    text = bench.run("perch report --stdio --off-cpu -i off.data").stdout
    waits = re.findall(r"([\d.]+) ms +[\d.]+% +(\d+) +sleeper +blocked", text)
    assert sum(float(time) for time, _ in waits) == approx(120, rel=0.05), text
    assert sum(int(count) for _, count in waits) == 6
    # Frame pointers lose the caller of a library's function that has no frame.
    if "stack_sampling" not in bench.kernel.lacks:
        assert re.search(r"(8[6-9]|9[0-4])\.\d ms .* sleep_long\n", text), text


def test_report(bench):
    hottest = bench.json(f"report --no-children -i {stacks(bench)}")["entries"][0]
    assert (hottest["comm"], hottest["symbol"]) == ("sleeper", "spin_until")
    # That spin goes by the clock, so the recorder takes from it. This one has known cycles, which
    # QEMU counts exactly while only one CPU is busy.
    bench.run(f"taskset 1 perch record -g -e cycles:u -o loop.data ./counted_loop {4 * ROUNDS}")
    hottest = bench.json("report --no-children -i loop.data")["entries"][0]
    assert (hottest["symbol"], hottest["weight"]) == ("spin", approx(8 * ROUNDS, rel=0.05))


def test_info(bench):
    info = bench.json(f"info -i {stacks(bench)}")
    assert (info["lost"], info["truncated"]) == (0, False) and info["samples"] > 30
    assert any(module["path"].endswith("/waits") for module in info["modules"])


def test_script(bench):
    lines = bench.run(f"perch script -G -F comm,ip,sym -i {stacks(bench)}").stdout.splitlines()
    assert len(lines) == bench.json(f"info -i {stacks(bench)}")["samples"]
    assert sum(line.split()[::2] == ["sleeper", "spin_until"] for line in lines) > 30


def test_stack(bench):
    _, holder, reader = bench.run("""
        ./waits deadlock 100000 >/dev/null &
        until perch stack -p $! --format json >threads && grep -q table_lock threads; do
            kill -0 $! || exit; done; kill $!; cat threads""").json()["threads"]
    assert "look_up" in reader["stack"] and reader["waits_for"]["owner"] == holder["tid"]


def test_sched_record(bench):
    if not bench.refuses(schedule(bench), "tracefs"):
        assert "none lost" in schedule(bench).stderr


def scheduler_capture(bench):
    """Without tracepoints, --off-cpu still gives the switches of one program."""
    if "tracefs" not in bench.kernel.lacks:
        schedule(bench).expect(0)
    else:
        bench.once("perch record --off-cpu -F 99 -o sched.data ./waits delay 2").expect(0)
    return "sched.data"


def test_sched_latency(bench):
    document = bench.json(f"sched latency -i {scheduler_capture(bench)}")
    threads = {thread["comm"]: thread for thread in document["threads"]}
    assert threads["hog"]["runtime_ms"] == approx(20, rel=0.1)
    assert threads["worker"]["max_preempted_ms"] == approx(10, rel=0.1)
    if "tracefs" not in bench.kernel.lacks:
        assert threads["control"]["max_delay_ms"] == approx(8, rel=0.1)
        assert threads["control"]["worst_delay"]["held_by"][0]["comm"] == "hog"


def test_sched_periods(bench):
    bench.run("perch sched record --thread hog -o loop.data ./waits delay 4 || "
              "perch record --off-cpu -F 99 -o loop.data ./waits delay 4")
    result = bench.run("perch sched periods --thread hog -i loop.data --format json", status=None)
    if "tracefs" in bench.kernel.lacks:
        assert "has no wake-ups" in result.expect(1).stderr
    else:
        assert result.json()["threads"][0]["length"]["median_ms"] == approx(10, rel=0.1)


def test_sched_timehist(bench):
    text = bench.run(f"perch sched timehist -i {scheduler_capture(bench)}").stdout
    runs = map(float, re.findall(r" hog\[\S+ +[\d.]+ +[\d.]+ +([\d.]+)", text))
    assert [run for run in runs if run > 5] == approx([10, 10], rel=0.1)


def test_sched_map(bench):
    text = bench.run(f"perch sched map -i {scheduler_capture(bench)}").stdout
    hog = re.search(r"(\w\d) => hog:", text)[1]
    times = [float(time) for time in re.findall(rf"\*{hog} .* ([\d.]+) secs", text)]
    assert any(later - time == approx(0.05, abs=0.002) for time, later in zip(times, times[1:]))


def test_lock_record(bench):
    if not bench.refuses(locks(bench), "system_calls"):
        assert_finds_the_wait(bench, bench.json("lock contention -i lock.data"))


def system_calls(bench):
    return bench.once("perch trace record -o trace.data dd if=/dev/zero of=/tmp/x bs=3 count=40")


def test_trace(bench):
    result = bench.run("perch trace -e openat,open cat /none", status=None)
    if not bench.explains(result, "system_calls"):
        assert re.search(r'"/none".* = -1 ENOENT', result.expect(1).stderr)


def test_trace_record(bench):
    if not bench.refuses(system_calls(bench), "system_calls"):
        assert "none lost" in system_calls(bench).stderr


def test_trace_report(bench):
    if not bench.refuses(system_calls(bench), "system_calls"):
        files = bench.json("trace report -i trace.data")["files"]
        assert {"name": "/tmp/x", "written_bytes": 120}.items() <= max(
            files, key=lambda file: file["writes"]).items()


def timed_calls(bench):
    return bench.once("perch calls record --time -o calls.data ./waits sleeps 3").expect(0)


def test_calls(bench):
    functions = bench.run(
        "perch calls --format json -f leak_ten ./planted_heap").json()["functions"]
    assert [(each["name"], each["calls"]) for each in functions] == [("leak_ten", 1)]


def test_calls_record(bench):
    assert "Next: perch calls report" in timed_calls(bench).stderr


def test_calls_report(bench):
    timed_calls(bench)
    [sleep] = bench.json("calls report -i calls.data -f sleep_long")["functions"]
    assert (sleep["calls"], sleep["total_ms"]) == (3, approx(90, rel=0.1))


def test_heap(bench):
    assert bench.run("perch heap --format json ./planted_heap").json()["leaked_bytes"] == 4072


def test_heap_record(bench):
    assert "Next: perch heap report" in heap(bench).stderr


def test_heap_report(bench):
    heap(bench)
    assert "4,000 bytes in 10 blocks" in bench.run("perch heap report -i heap.data").stdout


def test_check_memory(bench):
    assert "2 findings: 2 leak." in memory_check(bench).expect(9).stderr


def test_check_threads(bench):
    result = bench.run("perch check threads --error-exitcode 9 -o threads.data ./waits mutex 2")
    assert "No findings." in result.stderr


def test_check_report(bench):
    memory_check(bench)
    leak = bench.json("check report -i check.data")["findings"][0]
    assert (leak["summary"], leak["stacks"][0]["stack"][0]) == (
        "4,000 bytes in 10 blocks", "leak_ten")


def assert_finds_the_wait(bench, document):
    [lock] = [lock for lock in document["locks"] if lock["name"] == "table_lock"]
    assert (lock["contended"], lock["total_wait_ms"]) == (2, approx(40, rel=0.1))
    assert lock["caller"] == "look_up" or "stack_sampling" in bench.kernel.lacks


def test_lock_contention(bench):
    result = bench.run("perch lock contention --format json ./waits mutex 2", status=None)
    if not bench.refuses(result, "system_calls"):
        assert_finds_the_wait(bench, result.json())


@pytest.mark.parametrize("needs, place, event, hits", [
    ("kprobes", "--add hrtimer_nanosleep", "probe:hrtimer_nanosleep", 11),
    ("uprobes", "-x ./calls parse", "probe_calls:parse", 20)], ids=["kernel", "program"])
def test_probe(bench, needs, place, event, hits):
    result = bench.run(f"perch probe {place} && perch stat --format json -o - -e {event} "
                       f"./calls 20 && perch probe --del {event} && perch probe --list",
                       status=None)
    if not bench.refuses(result, needs):
        assert result.json()["events"][event]["value"] == hits


def test_top(bench):
    hottest = bench.run("./two_phases & perch top -e cycles:u --format json --duration 30ms; "
                        "status=$?; kill $!; exit $status").json()["entries"][0]
    assert hottest["symbol"] == "first_phase" and hottest["share"] > 0.9


def test_watch(bench):
    result = bench.run("""./two_phases & app=$!
        perch watch -p $app -e cpu-clock:u -F 500 --interval 30ms --duration 30ms --dir w 2>log &
        for try in $(seq 50); do grep -Eq 'saved|error' log && break; sleep 0.03; done
        kill $app $!; wait; cat log >&2; cat w/*.report.txt""")
    assert re.search(r"100\.00% .* first_phase\n", result.stdout), result


def test_list(bench):
    result = bench.run("perch list --raw-dump hw && perch list --raw-dump 'sched:*'", status=None)
    assert {"cycles", "instructions"} <= set(result.stdout.split())
    assert bench.refuses(result, "tracefs") or "sched:sched_switch" in result.stdout.split()


def test_sys(bench):
    views = "cpu", "irq", "mem", "disk", "threads", "net"
    bench.run(f"set -e; for view in {' '.join(views)}; do perch sys $view --format json >$view; "
              "done; cat /proc/meminfo >meminfo")
    reports = {view: json.loads(bench.board.read(view))["reports"][0] for view in views}
    size_kib = int(bench.board.read("meminfo").split()[1])
    [memory] = reports["mem"]["memory"]
    assert memory["size_bytes"] == size_kib * 1024 > memory["used_bytes"] > 0
    assert len(reports["cpu"]["cpus"]) == 1 + bench.board.machine.board.cpus
    assert any("arch_timer" in row["source"] for row in reports["irq"]["interrupts"])
    assert reports["threads"]["processes"] and reports["disk"]["disks"] == []
    has_network = bench.kernel.board != "minimal"
    assert len(reports["net"]["interfaces"]) == has_network


def test_version(bench, perch_host):
    assert perch_host("version").stdout.split()[1] in bench.run("perch version").stdout


def test_tether(bench):
    argument, run = 2, 6  # see feature/remote/channel.h
    messages = (argument, b"perch"), (argument, b"version"), (run, struct.pack("<Q", 10**10))
    request = b"".join(struct.pack("<II", kind, len(body)) + body for kind, body in messages)
    answer = bench.run("""(cat; for turn in $(seq 600); do
                               grep -qs 'perch [0-9]' answer && break; sleep 0.05
                           done) | perch tether >answer; cat answer""", stdin=request).stdout
    assert answer.lstrip().startswith("perch-remote tethered")
    assert bench.board.run("perch version").stdout in answer
