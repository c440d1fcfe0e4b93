"""Every command that a remedy, a note, advice or --help names in its prose is run.

A new one in the source fails test_each_has_a_case until it has a row in CASES.
"""

import re
from contextlib import closing
from dataclasses import dataclass

import pytest
from desk import DAEMON, ON_TERMINAL, AppDesk, Shows, endless
from harness.programs import perch_binary
from harness.terminal import Terminal
from named_commands import commands_in, named_commands
from test_command_line import commands_of


@dataclass
class Case:
    shows: object  # as for AppDesk.check
    add: str = ""  # what the sentence leaves to the user, such as the program to measure
    before: str = ""  # the lines that the user has run
    printed_by: str = ""  # gives the message, whose words are then run; or else the source's are
    board: str = "a53"


# The user's values for the words in capitals.
VALUES = {"COMMAND --help": "stat --help", "COMMAND": "./app", "PID": "$(pidof app)",
          "-x FILE": "-x app", "FILE": "saved.data", "NAME": "control", "GLOB": "'parse*'",
          "DIR": "build", "EVENT": "probe:vfs_read", "FUNCTION": "parse",
          "USER@BOARD": "root@board"}
HOST_ONLY = "annotate", "export"

WROTE, HOT, LINE = r"wrote .*: [1-9][\d,]* ", r"\[\.\] process_data", r"shop\.c:\d+"
ANNOTATED = "^process_data in app"
# Messages must quote this name, and no perf.data stands in for it.
ODD = "'a b.data'"
NAMES = f"-i {ODD} --symbols build"
RECORDED, COUNTED = "perch record -g ./app", "perch calls record ./app"
RECORDED_ODDLY, COUNTED_ODDLY = (line.replace("./app", f"-o {ODD} ./app")
                                 for line in (RECORDED, COUNTED))
SCHEDULED = f"{DAEMON}\nperch sched record --thread control -- sleep 1"
PROBED = "perch probe --add vfs_read"
AT_THE_BOARD = "root@board -- calls ./stripped"


def measures(shows=WROTE, **more):
    return Case(shows, add="./app", **more)


# By the words of the source, without a leading "perch ".
CASES = {
    "%s": measures(
        "Counts for", before="echo 1000000,,page-faults,1000,100.00,, >counts",
        printed_by="perch stat report -i counts --format json"),
    "%s %s": Case(HOT, before=RECORDED, printed_by="perch reprot"),
    "%s %s --help": Case("^Usage: perch heap record", printed_by="perch heap record"),
    "%s --help": Case("^Usage: perch-host COMMAND", printed_by="perch-host xyzzy"),
    "%s -o -": Case("It leaks", "./app | perch heap report -i -",
                    printed_by="perch heap -o - ./app"),
    "%s COMMAND --help": Case("^Usage: perch stat", printed_by="perch --help"),
    "annotate": Case(ANNOTATED, "--symbols build", RECORDED),
    "calls": measures("The most called"),
    "calls --time": measures("The most time"),
    "calls --time -f GLOB": measures("8 calls of 2 functions"),
    "calls record": measures(),
    "calls report": Case("The most called", before=COUNTED),
    "calls report --format json": Case('"parse_header"', before=COUNTED_ODDLY,
                                       printed_by=f"perch calls report -i {ODD} -f absent"),
    "check %s %s": Case(r": an access at offset .*\n +access:\n +late", "./memory_errors late",
                        printed_by="perch check memory -o - ./memory_errors late >/dev/null"),
    "check memory": measures("1 finding: 1 leak"),
    "check threads": measures("No findings"),
    "diff": Case("The total changed", before=f"{RECORDED}; {RECORDED}"),
    "doctor --format json": Case(Shows('"checks"', status=1), printed_by="perch doctor",
                                 board="no-pmu"),
    "export --format folded": Case(";work;process_data", before=RECORDED),
    "export --format trace": Case('"Running"', before=SCHEDULED),
    "heap record": measures(),
    "heap report": Case("It leaks", before="perch heap record ./app"),
    "info": Case("^Capture +a b.data", before=RECORDED_ODDLY,
                 printed_by=f"perch-host layout -i {ODD}"),
    "list": Case("Hardware events", printed_by="perch stat -e xyzzy true"),
    "list cache": Case("L1-dcache-load-misses", board="cache"),
    "list metric": Case("ipc", printed_by="perch stat -M xyzzy true"),
    "list pmu": Case("inst_retired", printed_by="perch stat -e xyzzy/event=1/ true"),
    "list tracepoint": Case("sched:sched_switch", printed_by="perch stat -e xyzzy:plugh true"),
    "lock": Case(Shows("lock record .*\n(.*\n)* +lock contention", status=2)),
    "lock contention": Case("order_lock", before="perch lock record ./app"),
    "lock contention -p PID -- sleep 10": Case("order_lock", before=f"{RECORDED}\n{DAEMON}",
                                               printed_by="perch lock contention"),
    "lock record": Case(endless(WROTE), before=DAEMON),
    # With the nameless loader in so short a run, the advice would be to find its names.
    "perch-host annotate": Case(ANNOTATED, before=f"{DAEMON}\nperch record -p app -o {ODD} sleep 5",
                                printed_by=f"perch-host report {NAMES}"),
    "perch-host annotate%s": Case(
        ANNOTATED, "--symbols build", "perch record -e cycles:u ./app",
        f"{perch_binary()} report -S process_data {ON_TERMINAL}"),
    "perch-host calls report": Case("The most called", before=COUNTED_ODDLY,
                                    printed_by=f"perch-host report -i {ODD}"),
    "perch-host check report": Case(LINE, "--symbols build", f"perch check memory -o {ODD} ./app",
                                    f"perch check report -i {ODD}"),
    "perch-host export --format callgrind -o calls.out": Case(
        "handle_request", before=COUNTED_ODDLY, printed_by=f"perch-host calls report {NAMES}"),
    "perch-host export --format folded%s": Case(
        ";work;process_data", before=RECORDED_ODDLY,
        printed_by=f"perch report -i {ODD} --call-graph=folded"),
    "perch-host export --format trace -o trace.json": Case(
        "handle_request", before=f"perch calls record --time -o {ODD} ./app",
        printed_by=f"perch-host calls report {NAMES}"),
    "perch-host flamegraph": Case("cache_fill", before=f"perch heap record -o {ODD} ./app",
                                  printed_by=f"perch-host heap report {NAMES}"),
    "perch-host heap report": Case(LINE, "--symbols build",
                                   printed_by=f"perch heap -o {ODD} ./app"),
    "perch-host info": Case("^Capture +a b.data", before=f"perch record -o {ODD} ./stripped",
                            printed_by=f"perch-host report -i {ODD}"),
    "perch-host layout": Case("struct order", "--symbols build", RECORDED),
    "perch-host remote": Case("The most called", AT_THE_BOARD),
    "perch-host remote --symbols DIR": Case("handle_request", AT_THE_BOARD),
    "perch-host remote -p 2222 root@board -- stat ./app": Case("Counts for ./app",
                                                               printed_by="perch-host remote"),
    "perch-host remote USER@BOARD -- stat ./app": Case("Counts for ./app"),
    "perch-host report": Case(HOT, before=RECORDED),
    "probe": Case("Added new event", "vfs_read"),
    "probe --del %s": Case("Removed event: probe:vfs_read", before=PROBED, printed_by=PROBED),
    "probe --del %s:%s": Case(
        "Removed event: other:back",
        before="echo r:other/back $PWD/app:0x1000 >/sys/kernel/tracing/uprobe_events",
        printed_by="perch stat -e other:back true"),
    "probe --del EVENT": Case("Removed event: probe:vfs_read", printed_by=PROBED),
    "probe --list": Case("probe:vfs_read", before=PROBED, printed_by="perch probe --del xyzzy"),
    "probe -x %s -F": Case("^parse_header$", before="cp app 'a b'",
                           printed_by="perch probe -x 'a b' xyzzy"),
    "probe -x FILE FUNCTION%%return": Case("probe_app:parse__return"),
    "record": Case(endless(WROTE), printed_by="perch report"),
    "record --off-cpu": measures(before=RECORDED, printed_by="perch report --off-cpu"),
    "record --off-cpu -a -- sleep 10": Case(WROTE, printed_by="perch lock contention ./app"),
    "record -M ipc,l2_mpki": measures(board="cache"),
    "record -e": Case(WROTE, "sched:sched_switch ./app"),
    "record -e l2d_cache_refill": measures(board="cache"),
    "record -g": measures("Stacks: 100.0% complete"),
    "record -g -e %s": Case(WROTE + "samples of l2d_cache_refill", printed_by="perch stat ./app",
                            board="cache"),
    "report": Case(HOT, before=RECORDED_ODDLY, printed_by=f"perch-host annotate {NAMES} xyzzy"),
    "report --off-cpu": Case(r"\[blocked\]", printed_by=f"perch record --off-cpu -o {ODD} ./app"),
    "report --sort": Case(LINE, "--symbols build", RECORDED_ODDLY,
                          f"perch report -i {ODD} --sort srcline"),
    "report --sort tid": Case(r"\d+:worker", before=RECORDED),
    "report -S %s": Case(HOT, before=RECORDED,
                         printed_by="perch record -e cycles --filter process_data ./app"),
    "report -g callee --no-children": Case(r"---process_data\n +work", before=RECORDED),
    "report -i %s": Case(HOT, before=RECORDED_ODDLY, printed_by=f"perch stat report -i {ODD}"),
    "sched": Case(Shows("sched record .*\n(.*\n)* +sched latency", status=2)),
    "sched latency": Case(r"control:\d+", before=SCHEDULED),
    "sched latency --all": Case(r"control:\d+", before=SCHEDULED,
                                printed_by="perch sched periods --thread xyzzy"),
    "sched latency --sort runtime": Case(r"control:\d+", before=SCHEDULED),
    "sched periods": Case(r"control:.* cycles", "--thread control", SCHEDULED),
    "sched record": Case(endless(WROTE), before=DAEMON),
    "sched record -- sleep 10": Case(WROTE, before=RECORDED, printed_by="perch sched latency"),
    "sched record --thread NAME": Case(endless(WROTE), before=DAEMON),
    "sched record --thread NAME -- sleep 10": Case(
        WROTE, before=f"{DAEMON}\nperch record -e sched:sched_switch -a sleep 1",
        printed_by="perch sched periods --thread control"),
    "sched record%s -- sleep 10": Case(WROTE, before=f"{DAEMON}\nperch sched record sleep 1",
                                       printed_by="perch sched periods --thread control"),
    "sched timehist": Case("sch delay", before=SCHEDULED, printed_by="perch sched latency"),
    "script": Case(r"process_data\+0x", before=RECORDED),
    "script -F": Case(LINE, "--symbols build", RECORDED_ODDLY,
                      f"perch script -i {ODD} -F +srcline"),
    "stack -i FILE": Case("order_lock", before=f"{DAEMON}\nperch stack -p app -o - >saved.data"),
    "stack -o": Case("^PERFILE2", "hang.data -p app", DAEMON),
    "stack -p PID": Case("waits for mutex order_lock", before=DAEMON),
    "stack -p PID -o FILE": Case("^PERFILE2", before=DAEMON, printed_by="perch-host stack -p 1"),
    "stat": measures("Verdict"),
    "stat -- COMMAND": Case("Verdict", printed_by="perch doctor", board="cache"),
    "stat -- report": Case("Counts for report", before="ln -s $PWD/app /usr/bin/report",
                           printed_by="perch stat report"),
    "stat --format json": measures('"verdict"'),
    "stat --format json -o FILE -- COMMAND": Case('"verdict"', before="echo words >counts",
                                                  printed_by="perch stat report -i counts"),
    "stat --no-multiplex": measures("l1d_miss_rate", board="cache"),
    "stat -a": Case(endless("Counts for CPU 0")),
    "stat -ddd --no-multiplex": measures("bus_bandwidth", board="cache"),
    "stat -r 5": measures("mean of 5 runs"),
    "sys threads": Case(" app$", before=DAEMON, printed_by="perch sys cpu -p app"),
    "sys threads -a": Case(r" S .* control$", before=DAEMON),
    "top -p": Case(endless(HOT), "app", DAEMON),
    "top -p %s": Case(endless(HOT), before=DAEMON, printed_by="perch report -p $(pidof app)"),
    "trace": measures(r'openat\(CWD, "/absent"'),
    "trace -s": measures(r"32\.0 KiB +/dev/null"),
    "trace record": Case(endless(WROTE), before=f"{RECORDED}\n{DAEMON}",
                         printed_by="perch trace report"),
    "trace record -o -": Case("fsync", "./app | perch trace report -i -"),
    "trace report": Case("fsync", before="perch trace record ./app"),
    "trace report --list%s": Case(r'openat\(CWD, "/absent"',
                                  printed_by=f"perch trace -o {ODD} ./app"),
    "watch": Case(endless("watching app"), "-p app", DAEMON),
}


def test_each_has_a_case(perch, perch_host):
    named = named_commands({*commands_of(perch), *commands_of(perch_host)})
    assert not {words: path for words, path in named.items() if words not in CASES}
    assert not CASES.keys() - named.keys(), "the source no longer prints these"
    assert not [words for words, case in CASES.items() if "%s" in words and not case.printed_by]


def test_commands_are_told_from_prose():
    source = r'''/* `perch top` */ puts("Run `perch stat " "-a`, or `report -n`; perch reads it.");
        puts("Or use perch-host report -i %s, which is better. Next: perch top -g\n");
        quote = '"'; reader = "report --off-cpu"; name = "top"; .examples = "perch top -z",'''
    assert commands_in(source, {"report", "stat", "top"}) == {
        "stat -a", "report -n", "perch-host report -i %s", "top -g", "report --off-cpu"}


def as_printed(words, text):
    """To its closing backquote, or else to the end of its line."""
    start = re.escape(words.removeprefix("perch-host ")).replace("%%", "%").replace("%s", "[^`\n]*")
    program = "perch(?:-host)? "
    found = re.search(rf"`((?:{program})?{start})`|(?:: |  )({program}{start}.*)$", text, re.M)
    assert found, f"no `{words}` in:\n{text}"
    return found[1] or found[2]


def message_of(line, desk):
    if not line.endswith(ON_TERMINAL):
        return desk.run(line, status=None)
    desk.board.get("perf.data", desk.folder / "perf.data")
    with closing(Terminal(desk.folder, width=200)) as terminal:
        terminal.enter(line)
        terminal.wait("q quit")
        terminal.press("a")
        return terminal.wait("To annotate")


def is_quick(words, case):
    """`make test` has the commands that perch puts together, unless they record for long."""
    return "%s" in words and not re.search("sleep|check|top", words)


@pytest.mark.parametrize("words", [
    pytest.param(words, marks=[pytest.mark.slow] * (not is_quick(words, case)))
    for words, case in CASES.items()])
def test_it_runs(words, boards, workload, tmp_path):
    case = CASES[words]
    desk = AppDesk(boards, case.board, tmp_path, f"{words} {case.add}")
    if "memory_errors" in case.add:
        desk.board.put(workload("memory_errors", desk.board.arch, "-w"))
    for line in case.before.splitlines():
        desk.run(line)
    line = (as_printed(words, message_of(case.printed_by, desk)) if case.printed_by
            else words.replace("%%", "%"))
    if not line.startswith("perch"):
        line = f"perch{'-host' * line.startswith(HOST_ONLY)} {line}"
    for word, value in VALUES.items():
        line = re.sub(rf"(?<= ){word}\b", value, line)
    if " -p 2222 " in line:
        line = line.replace("2222", str(desk.board.port))
    desk.check(f"{line} {case.add}".strip(), case.shows)


@pytest.mark.slow
def test_the_next_measurement_under_remote(boards, tmp_path):
    line = "perch-host remote root@board -- stat ./app"
    desk = AppDesk(boards, "a53", tmp_path, line)
    desk.check(desk.run(line).partition("\nNext: ")[2].strip(), "perch-host: wrote perf.data")
    desk.check("perch-host report --off-cpu", r"\[blocked\]")
