"""Each example that --help prints is run, on a board and beside it."""

import pytest
from desk import DAEMON, Plan, Shows, endless
from test_command_line import commands_of

WROTE = r"wrote \S+ .*: [1-9][\d,]* "
HOT, LINE = r"\[\.\] process_data", r"shop\.c:\d+"
RECORDED = "perch record -g ./app; cp perf.data spike.data"
MISSES = "perch record -g -e l2d_cache_refill ./app"
SCHEDULED = f"{DAEMON}\nperch sched record --thread control -- sleep 2"

# `fill` shortens two long recordings, which the manual's recipes make in full.
PLANS = {
    "annotate": Plan([r"total \+= list", r"total \+= list", r"total \+= list"], RECORDED),
    "calls": Plan([r"^ *4 .* handle_request", r"^ *(19|20) .* handle_request"], DAEMON),
    "calls record": Plan([WROTE] * 3, DAEMON),
    "calls report": Plan(["handle_request", rf"parse_header \({LINE}"],
                         "perch calls record --time ./app"),
    "check memory": Plan(["1 finding: 1 leak"]),
    "check report": Plan(["cache_fill", "No findings. 1 suppressed"], "perch check memory ./app",
                         files={"known.txt": "leak function=cache_fill\n"}),
    "check threads": Plan([r"No findings.\n  Seen: [1-9]"]),
    "diff": Plan(["pass  l2_mpki", "old: perf.data.old", "old: old.data"], """\
        for name in old new; do perch stat --no-multiplex --format json -o $name.json ./app; done
        for name in old new; do perch record -g ./app; cp perf.data $name.data; done""", "cache"),
    "doctor": Plan(["0 failed", '"checks"'], board="cache"),
    "export": Plan([";work;process_data", "process_data", "gate-7", "^PERFILE2"], RECORDED),
    "flamegraph": Plan(["process_data"] * 4, f"""{MISSES}
        cp perf.data before.data; cp perf.data after.data
        perch-host export --format folded -o out.folded""", "cache"),
    "heap": Plan(["leaked +400 bytes", r"Keeps growing\n.*\n +cache_fill"], DAEMON),
    "heap record": Plan([WROTE, WROTE, endless("wrote /data/heap.data"), WROTE],
                        f"mkdir -p /data\n{DAEMON}", fill={"--duration 10m": "--duration 10s"}),
    "heap report": Plan(["leaked +400 bytes", '"leaked_bytes": 400'], "perch heap record ./app"),
    "html": Plan(["process_data", '"verdict"'],
                 f"{RECORDED}; perch stat --format json -o stat.json ./app"),
    "info": Plan(["^Capture +perf.data", "/app: names and lines", '"arch": "aarch64"'],
                 RECORDED),
    "layout": Plan(["struct order, 64 bytes", r"note +char\[56\]", '"name": "struct order"'],
                   "perch record -e l2d_cache_refill,l1d_cache_refill ./app", "cache"),
    "list": Plan(["Hardware events", "LLC-load-misses", "l2d_cache_refill", "sched:sched_switch",
                  "load_stall_rate"], board="cache"),
    "lock contention": Plan(["order_lock +work"] * 3 + [LINE],
                            f"perch lock record ./app\n{DAEMON}"),
    "lock record": Plan([WROTE] * 3, DAEMON),
    "probe": Plan(["probe:vfs_read__return", "probe_app:parse .*length", "probe_app:parse ",
                   "Removed event: probe_app:parse"]),
    "record": Plan([WROTE] * 6, DAEMON, "cache", fill={"--duration 10s": "--duration 0.2s"}),
    "remote": Plan(["Counts for ./app", "perch-host: wrote perf.data", r"^ *4 .* handle_request",
                    endless("# Overhead"), '"checks"'], DAEMON,
                   fill={"2222": lambda desk: str(desk.board.port)}),
    "report": Plan([HOT, "---process_data", LINE], RECORDED),
    "sched latency": Plan([r"control:\d+", '"comm": "control"'], SCHEDULED),
    "sched map": Plan([r"=> control:\d+", r"\*\w\d +[\d.]+ secs"], SCHEDULED),
    "sched periods": Plan([r"control:.*: 3\d cycles", '"deadline_ms": 0.5'], SCHEDULED),
    "sched record": Plan([WROTE] * 3, DAEMON),
    "sched timehist": Plan([r"control\[\d+", r"awakened: control"], SCHEDULED),
    "script": Plan([r"process_data\+0x", r"worker +\d+ .* process_data$", LINE], RECORDED),
    "stack": Plan(["waits for mutex order_lock"] * 2 + [rf"control +{LINE}"], DAEMON,
                  fill={"1234": "$(pidof app)"}),
    "stat": Plan(["Verdict", "l1d_miss_rate", "l2_mpki", endless("CPU0 .* cycles"), '"runs": 5'],
                 DAEMON, "cache"),
    "stat report": Plan(["Cortex-A76", "Verdict", "task-clock"], """\
        perf stat -o perf-stat.txt -e cycles,instructions ./app
        perch stat --format json -o before.json ./app"""),
    "sys": Plan([endless("user%"), r"^ +0 ", endless(" app$"), "Sockets",
                 Shows("perch_memory_size_bytes", ctrl_c_after_s=20)],
                f"mkdir -p /run/metrics\n{DAEMON}"),
    "tether": Plan(["Counts for ./app"]),
    "top": Plan([endless(r"\[k\] "), endless("process_data"), endless(r"\[k\] "),
                 endless("Command +Symbol")], DAEMON),
    "trace": Plan([r"32\.0 KiB +/dev/null", r'"/absent".*ENOENT', endless("<- control")], DAEMON),
    "trace record": Plan([WROTE] * 2, DAEMON),
    "trace report": Plan([r"32\.0 KiB +/dev/null", r'"/absent".*ENOENT', r"^ +4 .* fsync"],
                         "perch trace record ./app"),
    "watch": Plan([endless("watching app for cpu>80"), endless("watching the whole system"),
                   endless("watching app for l2_mpki>20")], DAEMON, "cache"),
}


def examples_of(name, programs):
    """Those of both programs, each once."""
    texts = [program(*name.split(), "--help").stdout.partition("\nExamples:\n")[2]
             for program in programs if name in commands_of(program)]
    return list(dict.fromkeys(line.strip() for text in texts for line in text.splitlines()))


def test_each_example_has_a_plan(perch, perch_host):
    counts = {name: len(examples_of(name, [perch, perch_host]))
              for name in {*commands_of(perch), *commands_of(perch_host)} - {"version"}}
    assert counts == {name: len(plan.shows) for name, plan in PLANS.items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANS)
def test_examples(name, perch, perch_host, boards, tmp_path):
    PLANS[name].follow(examples_of(name, [perch, perch_host]), boards, tmp_path)
