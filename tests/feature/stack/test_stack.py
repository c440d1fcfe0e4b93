"""perch stack, on threads that wait for known things."""

import json
import re

import pytest
from known_chains import MUSL_LOADER, Build
from places import only
from planted_heap import BUILDS, HERE
from ssh_board import SshBoard

EVERY_BUILD = pytest.mark.parametrize("place, build", [
    pytest.param(place, build, marks=[pytest.mark.slow] * (
        build.static if place == "here" else build.static != build.musl))
    for place, build in BUILDS], indirect=["place"], ids=str)
ON_BOARDS = only("a53", pytest.param("a7", marks=pytest.mark.slow))
START = """set -e; rm -f ready taken door fifo; mkfifo fifo
    ./hangs {} >log 2>&1 & pid=$!; trap 'kill -9 $pid' EXIT
    alive() {{ kill -0 $pid && ! grep -q '^State:.Z' /proc/$pid/status || ! cat log >&2; }}
    settle() {{
        until grep -h '^State' /proc/$pid/task/*/status | grep -c R | grep -qx ${{1:-0}}; do
            alive; sleep 0.01
        done
    }}
    until [ -e ready ]; do alive; sleep 0.01; done
"""


class Hangs:
    def __init__(self, place, build=None, stripped=False):
        build = build or Build(HERE if place.is_here else place.arch, "-O2")
        loader = build.musl and not build.static
        flags = [f"-Wl,--dynamic-linker=./{MUSL_LOADER}"] if loader else []
        self.place = place
        self.program = build.compile("hangs", *flags, static=build.static)
        place.put(self.program.stripped if stripped else self.program, "hangs")
        if loader:
            place.put(build.musl_folder("lib/*-musl*/") / "libc.so", MUSL_LOADER)
        if not place.is_here:
            place.machine.run("ifconfig lo up")

    def run(self, scene, script, running=0):
        """Runs the script once all threads wait. The program must still be there afterwards."""
        script = f"{START.format(scene)} settle {running}; {script}; settle {running}; alive"
        return self.place.machine.run(script).stdout

    def look(self, scene, **options):
        return json.loads(self.run(scene, "perch stack -p $pid --format json", **options))

    def read(self, *words):
        return self.place.reader(*words, *self.place.sysroot, "--symbols", self.program.symbols,
                                 "-i", self.place.machine.get("hang.data"))


def by_name(document):
    return {thread["comm"]: thread for thread in document["threads"]}


def wait_of(thread, *keys):
    return tuple(thread["waits_for"][key] for key in keys)


def calls(thread, *functions):
    return [name for name in thread["stack"] if name in functions] == list(functions)


def assert_names_the_deadlock(document):
    threads = by_name(document)
    transfer, audit = threads["transfer"], threads["audit"]
    assert wait_of(transfer, "kind", "name", "owner") == ("mutex", "journal", audit["tid"])
    assert wait_of(audit, "kind", "name", "owner") == ("mutex", "accounts", transfer["tid"])
    assert [set(cycle) for cycle in document["deadlocks"]] == [{transfer["tid"], audit["tid"]}]
    assert calls(transfer, "transfer", "teller", "run_thread") and transfer["state"] == "S"
    assert calls(audit, "audit", "auditor", "run_thread")


@EVERY_BUILD
def test_a_deadlock_is_named_for_each_kind_of_mutex(place, build):
    hangs = Hangs(place, build)
    document = hangs.look("deadlock recursive bystander")
    assert_names_the_deadlock(document)
    threads = by_name(document)
    assert not threads["bystander"]["deadlocked"] and threads["audit"]["deadlocked"]
    assert wait_of(threads["hangs"], "kind", "owner") == ("join", threads["bystander"]["tid"])
    assert calls(threads["hangs"], "wait_for_threads", "main")
    for kind in "robust", "inheriting":
        assert_names_the_deadlock(hangs.look(f"deadlock {kind}"))
    normal = hangs.look("deadlock normal")
    if not build.musl:
        assert_names_the_deadlock(normal)
        return
    assert wait_of(by_name(normal)["audit"], "kind", "name", "owner", "detail") == (
        "mutex", "accounts", None, "musl records no owner in a normal mutex")
    assert normal["deadlocks"] == []


@EVERY_BUILD
def test_other_locks_and_their_owners(place, build):
    threads = by_name(Hangs(place, build).look("locks"))
    owner = None if build.musl else threads["hangs"]["tid"]
    assert wait_of(threads["on_plain"], "kind", "name", "owner") == ("mutex", "plain", owner)
    for name in "on_writer", "next_writer":
        assert wait_of(threads[name], "kind", "name", "owner") == ("rwlock", "written", owner)
    assert wait_of(threads["on_readers"], "kind", "name", "owner") == ("rwlock", "shared", None)
    assert wait_of(threads["on_condition"], "kind", "owner") == ("condition", None)
    assert wait_of(threads["on_semaphore"], "kind", "name") == ("semaphore", "tickets")
    assert wait_of(threads["on_orphan"], "kind", "name", "owner_ended") == (
        "mutex", "orphaned", True)


@EVERY_BUILD
def test_files_sockets_and_children_and_no_call_is_disturbed(place, build):
    """The second look finds the calls with timeouts restarted."""
    Hangs(place, build).run("files", """for look in 1 2; do
        perch stack -p $pid --format json >look$look; settle; done""")
    port = int(place.machine.get("log").read_text())
    pipe = r"pipe:\[\d+\]"
    expected = {"on_pipe": ("pipe", pipe), "on_full_pipe": ("pipe", pipe),
                "on_accept": ("socket", rf"TCP 127.0.0.1:{port} \(listen\)"),
                "on_socket": ("socket", rf"TCP 127.0.0.1:\d+ to 127.0.0.1:{port}"),
                "on_local": ("socket", "Unix socket door"), "on_fifo": ("file", "fifo"),
                "on_flock": ("file-lock", "/.*/locked"), "on_child": ("child", "keeper"),
                "asleep": ("sleep", ""), **dict.fromkeys(
                    ["on_poll", "on_select", "on_epoll"], ("poll", pipe + r" \(fd 3\)"))}
    for look in "look1", "look2":
        threads = by_name(json.loads(place.machine.get(look).read_text()))
        for name, (kind, detail) in expected.items():
            wait = threads[name]["waits_for"]
            assert wait["kind"] == kind and re.fullmatch(detail, wait["detail"] or ""), wait
            assert calls(threads[name], name, "run_thread"), threads[name]
        assert calls(threads["on_pipe"], "read_in_sized_frame", "on_pipe")
        assert wait_of(threads["on_flock"], "owner") == wait_of(threads["on_child"], "owner")


def test_a_running_thread_and_one_in_state_d(place):
    threads = by_name(Hangs(place).look("busy", running=1))
    assert threads["spin"]["state"] == "R" and threads["spin"]["waits_for"] is None
    assert calls(threads["spin"], "spin", "run_thread")
    stuck = threads["in_vfork"]
    assert stuck["state"] == "D" and wait_of(stuck, "kind") == ("child",)
    assert "vfork" in stuck["stack"][0] and calls(stuck, "run_thread")


@only("here")
def test_a_wait_with_a_timeout_is_no_deadlock(place):
    document = Hangs(place).look("deadlock timed")
    assert document["deadlocks"] == []
    assert "with a timeout" in by_name(document)["timed_audit"]["waits_for"]["text"]


@only("here")
def test_the_text_groups_equal_stacks_and_ends_with_the_cycle(place):
    text = Hangs(place).run("locks", "perch stack -p $pid")
    assert re.match(r"Process \d+ \(hangs\) has 10 threads", text)
    assert re.search(r"\n(on_plain:\d+,? ){3}each waits for mutex plain, held by hangs:", text)
    assert text.count("\n    on_plain  ") == 1
    assert re.search(r"""
Deadlock of 2 threads in process (\d+):
    hangs:\1 in wait_for_threads waits for the end of on_plain:(\d+)
    on_plain:\2 in on_plain waits for mutex plain, held by hangs:\1
$""", text)


def test_the_workstation_finishes_a_stripped_program(place):
    """On 32-bit ARM the program has no unwind tables, so the board can only guess its frames."""
    hangs = Hangs(place, stripped=True)
    assert "Deadlock of 2" in hangs.run("deadlock normal", "perch stack -p $pid -o hang.data")
    assert_names_the_deadlock(hangs.read("stack", "--format", "json").json())
    text = hangs.read("stack").stdout
    assert re.search(r"transfer:\d+ in transfer \(hangs.c:\d+\) waits for mutex journal", text)
    assert re.search(r"\n    teller +hangs.c:\d+\n    run_thread +hangs.c:\d+\n", text)
    assert ";teller;transfer;" in hangs.read("export", "--format", "folded").stdout


@only("here", "a7", pytest.param("a53", marks=pytest.mark.slow))
def test_a_process_that_another_tracer_has_is_read_without_a_stop(place):
    hangs = Hangs(place, Build(HERE if place.is_here else place.arch, "-O0"))
    perch = place.machine.perch.path if place.is_here else "perch"
    threads = by_name(json.loads(hangs.run("deadlock normal", f"""
        {perch} heap record -q -p $pid -o heap.data & tracer=$!
        until [ -e heap.data ]; do kill -0 $tracer; sleep 0.01; done; settle
        perch stack -p $pid --format json; kill $tracer; wait $tracer""")))
    assert threads["transfer"]["deadlocked"]
    assert threads["transfer"]["guessed"] or place.arch == "aarch64"  # which needs no register
    assert calls(threads["transfer"], "transfer", "teller", "run_thread")


@only("here", "a7")
def test_a_stopped_process_stays_stopped(place):
    threads = by_name(json.loads(Hangs(place).run("busy", """kill -STOP $pid; settle
        perch stack -p $pid --format json; settle; kill -CONT $pid""", running=1)))
    assert threads["spin"]["state"] == "T" and calls(threads["spin"], "spin", "run_thread")


@only("here", "a53", pytest.param("a7", marks=pytest.mark.slow))
def test_a_call_that_is_never_restarted_sees_no_stop_even_if_perch_is_killed(place, workload):
    """The daemon aborts if epoll_wait fails without a signal. At -O0 it has to be stopped."""
    place.put(workload("touchy_daemon", place.arch, "-O0"))
    perch = place.machine.perch.path if place.is_here else "perch"
    text = place.machine.run(f"""./touchy_daemon await >log & daemon=$!
        until [ -s log ]; do sleep 0.01; done
        for pause in 0.001 0.002 0.004 0.007 0.01 0.015 0.02 0.03 0.05; do
            {perch} stack -p $daemon >/dev/null & sleep $pause; kill -9 $!; wait $!
        done
        until perch stack -p $daemon | grep 'waits in epoll'; do kill -0 $daemon || exit; done
        kill $daemon; wait $daemon""").stdout
    assert "waits in epoll" in text


@only("a53")
def test_refusals_give_their_remedy(place):
    board = place.machine
    Hangs(place)
    board.run("./hangs deadlock normal >/dev/null 2>&1 & until [ -e ready ]; do sleep 0.01; done")
    assert "Run as root" in board.run("perch stack -p hangs", user=True, status=1).stderr
    assert "kernel thread" in board.run("perch stack -p 2", status=1).stderr
    assert "give -p" in board.run("perch stack", status=2).stderr
    board.run("perch record -e cpu-clock -o other.data true")
    assert "perch stack -p PID" in board.run("perch stack -i other.data", status=1).stderr


@ON_BOARDS
def test_off_cpu_and_lock_have_the_threads_that_were_already_blocked(place):
    hangs = Hangs(place)
    text = hangs.run("deadlock normal", """
        perch record --off-cpu -q -p $pid -o hang.data --duration 50ms; settle
        perch lock contention -p $pid --duration 50ms""")
    assert re.search(r"mutex +journal +transfer\n", text) and text.startswith("2 waits")
    assert "since before" in text and "`perch stack -p PID` names the cycle" in text
    folded = hangs.read("export", "--format", "folded", "--off-cpu").stdout
    assert len(folded.splitlines()) == 3 and "[unknown stack]" not in folded
    assert int(re.search(r";teller;transfer;.*\[blocked\] (\d+)", folded)[1]) >= 50_000


@ON_BOARDS
def test_an_earlier_wait_ends_when_the_lock_is_released_and_has_source_lines(place):
    hangs = Hangs(place, Build(place.arch, "-O0"))
    hangs.run("release", """perch lock record -q -p $pid -o hang.data -- sh -c \\
        "sleep 0.3; kill -USR1 $pid; until [ -e taken ]; do sleep 0.01; done" """)
    locks = hangs.read("lock", "contention", "--format", "json").json()["locks"]
    [lock] = [lock for lock in locks if lock["name"] == "plain"]
    assert (lock["caller"], lock["contended"], lock["unfinished"]) == ("take_plain", 1, 0)
    assert re.search(r"hangs\.c:\d+$", lock["source"][0]) and lock["total_wait_ms"] > 250
    text = hangs.read("lock", "contention").stdout
    assert re.search(r"source  hangs\.c:\d+ <- hangs\.c:\d+", text)
    assert re.search(r"released by  hangs:\d+ in release_later \(hangs\.c:\d+\)", text)


@only("a53")
def test_an_incident_has_the_stacks(place):
    hangs = Hangs(place)
    report = hangs.run("deadlock normal", """
        perch watch -p $pid -e cpu-clock:u --dir incidents --duration 50ms 2>watch.log & watch=$!
        until grep -qs watching watch.log; do sleep 0.05; done; kill -USR1 $watch
        until grep -q saved watch.log; do sleep 0.05; done; kill $watch; wait $watch
        cp incidents/*.data hang.data; cat incidents/*.report.txt""")
    assert "The threads at the trigger" in report and "Deadlock of 2 threads" in report
    assert_names_the_deadlock(hangs.read("stack", "--format", "json").json())


def test_through_remote(boards, workload, tmp_path, perch_host):
    board = boards("blocked", forward_port=22)
    board.put(workload("hangs", board.arch))
    board.run("""./hangs deadlock normal >/dev/null 2>&1 &
        until [ -e ready ]; do sleep 0.01; done""")
    remote = SshBoard(board, tmp_path, perch_host)
    result = remote("stack", "-p", "hangs", "-o", "hang.data")
    assert "Deadlock of 2" in result.stdout
    assert "Next: perch-host stack -i hang.data" in result.stderr
    assert re.search(r"in audit \(hangs.c:\d+\)", remote.read("stack", "-i", "hang.data").stdout)
