"""perch diff on two results of stat."""

import json
import math
import statistics

import pytest
from harness import CHECKOUT


def figure(*runs, **more):
    repeats = {"repeats": runs} if len(runs) > 1 else {}
    return {"value": statistics.fmean(runs), **repeats, **more}


def result(metrics=None, events=None, **more):
    runs = max((len(f.get("repeats", [0])) for f in (metrics or {}).values()), default=1)
    return {"schema": 1, "elapsed_s": 1.0, "runs": runs, "events": events or {},
            "metrics": metrics or {}, **more}


@pytest.fixture
def diff(perch, tmp_path):
    def compare(old, new, *options, status=0, program=perch):
        for name, document in ("old.json", old), ("new.json", new):
            (tmp_path / name).write_text(json.dumps(document))
        return program("diff", "old.json", "new.json", *options, status=status)

    return compare


def change_of(diff, old_runs, new_runs):
    return diff(result({"x": figure(*old_runs)}), result({"x": figure(*new_runs)}),
                "--format", "json").json()["metrics"]["x"]


def scatter(mean, count, step=1):
    return [mean + step * (index - (count - 1) / 2) for index in range(count)]


# Two-sided 95% points of Student's t, by degrees of freedom, as any table has them.
STUDENT = {1: 12.7062, 2: 4.3027, 4: 2.7764, 8: 2.3060, 30: 2.0423, 120: 1.9799, 1000: 1.9623}


@pytest.mark.parametrize("freedom", [2, 4, 8, 30, 120, 1000])
def test_equal_scatter_gives_students_interval(diff, freedom):
    count = freedom // 2 + 1
    old, new = scatter(1000, count), scatter(1100, count)
    margin = STUDENT[freedom] * math.sqrt(2 * statistics.variance(old) / count)
    change = change_of(diff, old, new)
    assert (change["difference"], change["change"]) == pytest.approx((100, 0.1))
    assert (change["change_high"] - 0.1, 0.1 - change["change_low"]) == pytest.approx(
        (margin / 1000,) * 2, rel=5e-5)
    assert change["significant"]


def test_a_tiny_change_is_written_out(diff):
    assert "+0.00008%" in diff(result({"x": figure(1e7)}), result({"x": figure(1e7 + 8)})).stdout


def test_with_unequal_scatter_the_noisy_side_sets_the_freedom(diff):
    change = change_of(diff, [100] * 20, [104, 106])
    assert change["change_high"] == pytest.approx((5 + STUDENT[1]) / 100, rel=5e-5)
    assert change["significant"] is False


def test_one_run_against_several_and_against_one(diff):
    old = scatter(100, 5)
    margin = STUDENT[4] * statistics.stdev(old) * math.sqrt(1 + 1 / 5)
    assert change_of(diff, old, [110])["change_low"] == pytest.approx((10 - margin) / 100, rel=1e-4)
    single = change_of(diff, [100], [110])
    assert (single["change"], single["change_low"], single["significant"]) == (0.1, None, None)
    assert "perch stat -r 5" in diff(result(), result()).stdout


def test_runs_that_repeat_exactly(diff):
    assert change_of(diff, [0.1] * 3, [0.1] * 3)["significant"] is False
    assert change_of(diff, [2e9] * 3, [2e9 + 1] * 3)["significant"] is True
    assert change_of(diff, [0, 0], [0, 0])["change"] == 0


UNSUPPORTED = {"value": None, "status": "unsupported", "reason": "this core lacks it"}
OLD = result({"l2_mpki": figure(9.9, 10, 10.1, rating="poor"), "ipc": figure(1.0),
              "zero": figure(0), "l1d_miss_rate": figure(0.04, unit="fraction"),
              "noisy": figure(5, 10, 15), "l3_mpki": figure(1), "absent": UNSUPPORTED},
             {"cycles:u": figure(1000)})
NEW = result({"l2_mpki": figure(11.9, 12, 12.1, rating="severe"), "ipc": figure(1.1),
              "zero": figure(3), "l1d_miss_rate": figure(0.06, unit="fraction"),
              "noisy": figure(7, 12, 17), "l3_mpki": UNSUPPORTED, "absent": UNSUPPORTED},
             {"cycles:u": figure(900, status="estimated"), "added": figure(7)})


@pytest.mark.parametrize("condition, status, said", [
    ("l2_mpki>+10%", 1, "the change is +20.0%"), ("l2_mpki>+25%", 0, "pass"),
    (" L2_MPKI > 10 % ", 1, "+20.0%"), ("l2_mpki<-5%", 0, "pass"),
    ("l2_mpki>+1.5", 1, "the change is +2"), ("l2_mpki>+2.5", 0, "pass"),
    ("l2_mpki>11", 1, "the new value is 12"), ("l2_mpki>13", 0, "pass"),
    ("ipc>+10%", 0, "pass"), ("ipc>=+10%", 1, "FAIL"), ("cycles:u<-5%", 1, "-10.0%"),
    ("elapsed_s>+1%", 0, "pass"), ("zero>+1000%", 1, "from 0"),
    ("l1d_miss_rate>+40%", 1, "+50.0%"), ("l1d_miss_rate>40%", 0, "the new value is 6.00%"),
    ("l1d_miss_rate>+0.01", 1, "+2.00 points"), ("noisy>+10%", 1, "within noise"),
    ("l3_mpki>+10%", 1, "not measured in the new result: this core lacks it"),
    ("absent>+10%", 1, "measured in neither"), ("added>+10%", 1, "not in the old result"),
    ("l2_mpk>+10%", 2, "Did you mean l2_mpki?"), ("l2_mpki", 2, "in quotes"),
    ("l2_mpki>much", 2, "not a number"), ("ipc<5%", 2, "'ipc<-5%'"),
    ("l1d_miss_rate>5", 2, "Write 5% or 0.05")])
def test_gates(diff, condition, status, said):
    outcome = diff(OLD, NEW, "--fail-if", condition, status=status)
    assert said in (outcome.stderr if status == 2 else outcome.stdout.splitlines()[-1])


def test_noise_can_be_excused_and_any_gate_fails_the_run(diff, perch_host):
    diff(OLD, NEW, "--ignore-noise", "--fail-if", "noisy>+10%")
    document = diff(OLD, NEW, "--ignore-noise", "--fail-if", "noisy>+10%", "--fail-if",
                    "l2_mpki>+10%", "--fail-if", "ipc>+5%", "--format", "json", status=1,
                    program=perch_host).json()
    assert [gate["failed"] for gate in document["gates"]] == [False, True, True]
    assert document["failed"] and document["metrics"]["l3_mpki"]["change"] is None


def test_the_table(diff):
    outcome = diff(OLD, NEW)
    rows = {line.split()[0]: " ".join(line.split()[1:])
            for line in outcome.stdout.splitlines() if line}
    assert rows["l2_mpki"] == "10 12 +20.0% +17.7% to +22.3% higher: poor -> severe"
    assert rows["noisy"].endswith("noise") and rows["cycles:u"] == "1,000 ~900 -10.0%"
    assert rows["l3_mpki"] == "1 - not measured in the new result: this core lacks it"
    assert "absent" not in rows and outcome.stderr == ""


def board(model="Pi 4", core="Cortex-A72", kernel="6.1", throttling=None, **cluster):
    return {"model": model, "kernel": kernel, "throttling": throttling, "clusters": [
        {"core": core, "cpus": "0-3", "cpu_count": 4, "l2_bytes": 1 << 20, "highest_mhz": 1500,
         **cluster}]}


@pytest.mark.parametrize("changes, warning", [
    ({"board": board(model="Pi 5\x1b[2J")}, "the boards differ: old is Pi 4 (4 x Cortex-A72)"),
    ({"board": board(core="Cortex-A76")}, "the boards differ"),
    ({"board": board(l2_bytes=1 << 19)}, "the boards differ in the cache sizes"),
    ({"board": board(highest_mhz=600)}, "old is 1500 MHz, new is 600 MHz"),
    ({"board": board(kernel="6.6")}, "the kernels differ"),
    ({"board": board(throttling="it was hot")}, "the new run was throttled"),
    ({"board": board(), "exit_status": 139}, "the new command ended with status 139")])
def test_unfair_comparisons_get_a_warning(diff, changes, warning):
    outcome = diff(result(board=board()), result(**changes), "--format", "json")
    [listed] = outcome.json()["warnings"]
    assert warning in listed and warning in outcome.stderr and "\x1b" not in outcome.stderr


def test_files_as_they_are_saved_and_piped(perch, tmp_path):
    (tmp_path / "old.json").write_text("\ufeff\r\n" + json.dumps(OLD, indent=1), newline="\r\n")
    (tmp_path / "table.txt").write_text("It ran quickly.\n")
    assert "+20.0%" in perch("diff", "old.json", "-", stdin=json.dumps(NEW)).stdout
    assert "perch stat --format json" in perch("diff", "old.json", "table.txt", status=1).stderr
    assert "open missing.json" in perch("diff", "old.json", "missing.json", status=1).stderr
    for option in "--children", "--comms=app", "--pid=1", "--cpu=0", "--time=+1,+2":
        assert "for captures" in perch("diff", "old.json", "old.json", option, status=2).stderr


def test_a_time_that_is_no_number_is_named(perch, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps({**OLD, "elapsed_s": "1.5"}))
    assert "elapsed_s is not a number" in perch("diff", "old.json", "old.json", status=1).stderr


def test_a_result_of_the_first_schema(perch):
    path = CHECKOUT / "tests/formats/stat-1.json"
    ipc = perch("diff", path, path, "--format", "json").json()["metrics"]["ipc"]
    assert ipc["old"] == json.loads(path.read_text())["metrics"]["ipc"]["value"]
    assert (ipc["change"], ipc["significant"]) == (0, False)


def test_a_working_set_that_outgrows_the_cache_fails_the_gate(boards, workload):
    board = boards("cache")
    board.put(workload("touch_lines", board.arch).path)
    board.run("""measure="perch stat -r 3 -M l2_mpki --format json -o"
        $measure fits.json ./touch_lines 4096 40; $measure again.json ./touch_lines 4096 40
        $measure spills.json ./touch_lines 16384 10; sysctl kernel.perf_event_paranoid=2""")
    board.run("perch diff fits.json again.json --fail-if 'l2_mpki>+10%'")
    document = board.run("perch diff fits.json spills.json --fail-if 'l2_mpki>+10%' --format json",
                         status=1).json()
    refills = document["events"]["l2d_cache_refill"]
    assert refills["significant"] and document["warnings"] == []
    assert refills["difference"] == pytest.approx(16384 * 10 - 4096, rel=0.02)
    unfair = board.run("perch stat --format json -o user.json true; perch diff fits.json user.json",
                       user=True)
    assert "only the new result leaves the kernel out" in unfair.stderr
