"""A program under `heap record` behaves as it would alone, whatever happens to perch."""

import json

import pytest
from places import only, program_of, random_pauses
from planted_heap import BUILDS, Planted, of

ABIS = pytest.mark.parametrize("place, arch, static", [
    ("here", "native", False), ("a53", "aarch64", False), ("a53", "armv7", True),
    ("a7", "armv7", False)], indirect=["place"])
START = "rm -f log; ./touchy_daemon {} >log & daemon=$!; until [ -s log ]; do sleep 0.01; done"


@pytest.mark.parametrize("place, build", BUILDS, indirect=["place"], ids=str)
def test_a_daemon_is_unharmed_by_attaching(place, build):
    planted = Planted(place, build)
    place.machine.run("""./planted serve & daemon=$!; sleep 0.1
        for sample in 0 256 0; do
            perch heap record -q -p $daemon --sample $sample --duration 60ms || break
            grep -c r-xp /proc/$daemon/maps >>mappings
        done; touch stop; wait $daemon""")
    report = planted.read()
    assert report["processes"][0]["attached"] and report["leaked_bytes"] == 0
    assert of(report, "churn", "allocations")[0] >= 20
    counts = place.machine.get("mappings").read_text().split()
    assert counts == counts[:1] * 3


def test_the_program_outlives_a_killed_perch(planted):
    perch = program_of(planted.place)
    planted.place.machine.run(f"""./planted serve & daemon=$!; sleep 0.1
        for pause in {random_pauses(25)}; do
            {perch} heap record -q -p $daemon -o early.data --duration 30ms &
            sleep $pause; kill -9 $!; wait $!
        done
        {perch} heap record -q -p $daemon -o killed.data &
        until [ -e killed.data ]; do sleep 0.01; done; sleep 1.2; kill -9 $!; wait $!
        perch heap record -q -p $daemon --duration 50ms; touch stop; wait $daemon""")
    killed = planted.read("killed.data")
    assert killed["truncated"] and of(killed, "churn", "allocations")[0] > 0
    assert of(planted.read(), "churn", "allocations")[0] > 0


def test_the_program_outlives_a_killed_tracer(planted):
    """As by the OOM killer. No thread is in epoll_wait, which could see EINTR just then."""
    planted.place.machine.run(f"""./planted serve joined & daemon=$!; sleep 0.1
        for pause in {random_pauses(20)}; do
            {program_of(planted.place)} heap record -q -p $daemon -o early.data 2>>log &
            until grep -q 'TracerPid:.[1-9]' /proc/$daemon/status; do :; done
            sleep $pause; kill -9 $(sed -n 's/^TracerPid:.//p' /proc/$daemon/status); wait $!
        done
        perch heap record -q -p $daemon --duration 50ms; touch stop; wait $daemon""")
    assert planted.place.machine.get("log").read_text().count("cut off: Killed") == 20
    assert of(planted.read(), "churn", "allocations")[0] > 0


@ABIS
def test_only_a_handled_signal_interrupts_a_wait(place, arch, static, workload):
    place.put(workload("touchy_daemon", arch, static=static))
    place.machine.run("./touchy_daemon signals >/dev/null 2>&1 && "
                      "perch heap record ./touchy_daemon signals")


@ABIS
def test_a_signal_is_not_lost_while_perch_holds_the_thread(place, arch, static, workload):
    place.put(workload("touchy_daemon", arch, static=static))
    place.machine.run(f"""for pause in {random_pauses(12)}; do
        {START.format("await")}
        perch heap record -q -p $daemon --duration 30ms &
        sleep $pause; kill $daemon; wait $daemon || exit; wait; done""")


@ABIS
def test_a_signal_keeps_its_siginfo_through_an_attachment(place, arch, static, workload):
    place.put(workload("touchy_daemon", arch, static=static))
    place.machine.run(START.format("tick") + """
        for i in 1 2 3; do perch heap record -q -p $daemon --duration 10ms || exit; done
        touch stop; wait $daemon""")


@ABIS
@pytest.mark.parametrize("way", ["prctl", "seccomp"])
def test_a_sandbox_does_not_end_the_program(place, arch, static, way, workload):
    place.put(workload("touchy_daemon", arch, static=static))
    command = "perch heap --format json ./touchy_daemon sandbox {} " + way
    harmless = json.loads(place.machine.run(command.format("reboot")).stdout)
    assert of(harmless, "after", "allocations") == (3,)
    result = place.machine.run(command.format("tgkill"))
    report = json.loads(result.stdout)
    assert of(report, "before", "allocations") + of(report, "after", "allocations") == (1, 0)
    assert "end where it installs a seccomp filter" in result.stderr
    assert report["leaked_bytes"] is None


@only("a53", "a7")
def test_a_sandboxed_daemon_is_refused_unless_its_filter_is_harmless(place, workload):
    place.put(workload("touchy_daemon", place.arch))
    script = START + """; perch heap record -q -p $daemon --duration 30ms; echo $?
        kill $daemon; wait $daemon"""
    assert place.machine.run(script.format("sandbox reboot prctl await")).stdout == "0\n"
    refused = place.machine.run(script.format("sandbox tgkill prctl await"))
    assert refused.stdout == "1\n" and "seccomp filter would end it" in refused.stderr
    unread = place.machine.run(script.format("sandbox reboot prctl await"), user=True)
    assert unread.stdout == "1\n" and "cannot be read" in unread.stderr


def test_a_child_can_be_reaped_once_its_pidfd_is_readable(perch):
    """GLib 2.74 counts on that, and otherwise takes a child that failed for one that succeeded."""
    script = """if True:
        import os, select
        for _ in range(200):
            child = os.fork() or os._exit(7)
            select.select([os.pidfd_open(child)], [], [])
            print(os.waitstatus_to_exitcode(os.waitpid(child, os.WNOHANG)[1]))"""
    assert perch("heap", "record", "/usr/bin/python3", "-c", script).stdout.split() == ["7"] * 200
