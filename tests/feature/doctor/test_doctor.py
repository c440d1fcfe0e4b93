"""perch doctor, on sound boards and on each kind of broken one."""

import json

import pytest
from harness.programs import perch_binary

PMU_CHECKS = ["counting", "cache_events", "counters", "overflow_interrupt"]
NO_THUMB_PROBES = {"uprobes": "warn"}


def examine(board, status=0, before="", user=False):
    if before:
        board.run(before)
    checks = board.run("perch doctor --format json", status=status, user=user).json()["checks"]
    assert all(check["remedy"] for check in checks if check["status"] in ("warn", "fail"))
    return {check["id"]: check for check in checks}


def troubles(checks):
    return {name: check["status"] for name, check in checks.items() if check["status"] != "pass"}


def counted_instructions(check):
    return int(check["detail"].split("counted as ")[1].split()[0].replace(",", ""))


def test_a_sound_board_passes_everything(boards):
    board = boards("cache")
    checks = examine(board)
    assert troubles(checks) == {}
    assert 0 <= counted_instructions(checks["counting"]) - 2_000_000 < 200
    assert checks["counters"]["detail"].startswith("6 ")
    assert "0 failed" in board.run("perch test").stdout
    assert board.run("cat /sys/kernel/tracing/[ku]probe_events").stdout == ""


@pytest.mark.parametrize("name, counters", [("a53", 6), ("a7", 4), ("linux-5.10", 6)])
def test_a_pmu_without_cache_events(boards, name, counters):
    checks = examine(boards(name))
    assert troubles(checks) == {"cache_events": "warn"} | (NO_THUMB_PROBES if name == "a7" else {})
    assert checks["counters"]["detail"].startswith(f"{counters} ")


def test_each_cluster_is_tried(boards):
    document = boards("big-little").run("perch doctor --format json").json()
    assert [cluster["cpus"] for cluster in document["board"]["clusters"]] == ["0-1", "2-3"]
    for name in "counting", "overflow_interrupt":
        assert [(check["cpus"], check["status"]) for check in document["checks"]
                if check["id"] == name] == [("0-1", "pass"), ("2-3", "pass")]


def test_no_pmu(boards):
    checks = examine(boards("no-pmu"), status=1)
    assert troubles(checks) == {"pmu": "fail"} | dict.fromkeys(PMU_CHECKS, "skip")
    assert "device tree" in checks["pmu"]["remedy"]


def test_dead_interrupt(boards):
    checks = examine(boards("dead-interrupt"), status=1)
    assert troubles(checks) == {"overflow_interrupt": "fail", "cache_events": "warn"}
    assert "`interrupts`" in checks["overflow_interrupt"]["remedy"]


def test_blocked_counters(boards):
    counting = examine(boards("blocked"), status=1)["counting"]
    assert counting["status"] == "fail" and "blocked" in counting["detail"]


@pytest.mark.parametrize("level, status, detail", [
    (3, "fail", "nothing may be measured"), (2, "warn", "user mode only"), (1, "warn", "no -a"),
    (0, "pass", "whole CPUs"), (-1, "pass", "whole CPUs")])
def test_an_ordinary_user_at_each_level(boards, level, status, detail):
    checks = examine(boards("a53"), status=int(status == "fail"), user=True,
                     before=f"sysctl kernel.perf_event_paranoid={level}")
    permissions = checks["permissions"]
    assert permissions["status"] == status and detail in permissions["detail"]
    assert status == "pass" or permissions["command"] == "sysctl kernel.perf_event_paranoid=0"
    assert checks["perf_events"]["status"] == checks["pmu"]["status"] == "pass"
    for name in "counting", "overflow_interrupt", "stack_sampling":
        assert checks[name]["status"] == ("skip" if level == 3 else "pass")
    assert checks["kprobes"]["status"] == ("skip" if level == 3 else "warn")
    assert checks["kernel_symbols"]["status"] == ("pass" if level <= 1 else "warn")
    assert level <= 1 or f"perf_event_paranoid is {level}" in checks["kernel_symbols"]["detail"]


@pytest.mark.parametrize("user, faults", [
    (True, {"permissions", "kernel_symbols", "clock_sampling", "locked_memory", "tracefs"}),
    (False, {"kernel_symbols", "clock_sampling", "tracefs"})])
def test_each_command_mends_its_fault(boards, user, faults):
    board = boards("a53", private=True)
    board.run("sysctl kernel.kptr_restrict=2 kernel.perf_event_max_sample_rate=1000;"
              " umount /sys/kernel/tracing")
    mended = set()
    for _ in range(4):  # one fault can hide another
        checks = board.run("ulimit -l 0; perch doctor --format json", user=user,
                           status=None).json()["checks"]
        for check in checks:
            if check["command"]:
                board.run(check["command"])
                mended.add(check["id"])
    assert mended == faults
    assert {check["status"] for check in checks if check["id"] in faults} == {"pass"}


def test_a_32_bit_perch_on_a_64_bit_kernel(boards):
    board = boards("a53")
    board.put(perch_binary("armv7"))
    checks = board.run("./perch doctor --format json").json()["checks"]
    assert troubles({check["id"]: check for check in checks}) == {
        "cache_events": "warn", "uprobes": "skip"}


def test_a_core_that_cannot_leave_the_kernel_out(boards):
    checks = examine(boards("a9"))
    assert troubles(checks) == {"cache_events": "warn"} | NO_THUMB_PROBES
    assert "Thumb" in checks["uprobes"]["detail"] and "perch calls" in checks["uprobes"]["remedy"]
    assert checks["counting"]["detail"].endswith("with the kernel's")


def test_a_taken_cycle_counter_is_no_fault_of_the_board(boards):
    checks = examine(boards("a7"), before="perf stat -a -e cycles:D sleep inf >/dev/null 2>&1 & "
                                          "sleep 1")
    assert checks["counting"]["status"] == "pass"


def test_the_text_fits_a_console_and_keeps_commands_whole(boards):
    lines = boards("a53").run("perch doctor", user=True, status=1).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert "sysctl kernel.perf_event_paranoid=0" in map(str.strip, lines)
    assert "perch doctor --format json" in lines[-1]


def test_the_json_suits_a_bug_report(boards):
    board = boards("a53")
    assert not board.run("perch doctor --format json -o doctor.json").stdout
    document = json.loads(board.read("doctor.json"))
    assert document["schema"] == 1
    assert document["perch"]["version"] in board.run("perch version").stdout
    assert document["system"]["kernel"] == board.run("uname -r").stdout.strip()
    assert (document["system"]["perf_event_paranoid"], document["system"]["page_size"]) == (3, 4096)
    assert document["board"]["clusters"][0]["core"] == "Cortex-A53"
    assert "armv8_pmuv3" in document["board"]["pmus"]
