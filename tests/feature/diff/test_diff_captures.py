"""perch diff on two captures."""

import made_capture as made
import pytest
from named_capture import capture


@pytest.fixture
def diff(perch, tmp_path):
    def compare(old, new, *options, status=0, program=perch):
        for name, contents in ("perf.data.old", old), ("perf.data", new):
            (tmp_path / name).write_bytes(capture(contents) if isinstance(contents, dict)
                                          else contents)
        return program("diff", *options, status=status)

    return compare


def entries(outcome, key="symbol"):
    return {entry[key]: entry for entry in outcome.json()["entries"]}


def sections(text):
    found = {}
    for line in text.split("\n\n")[1].splitlines()[1:]:
        if line.startswith(" "):
            found[list(found)[-1]].append(line.split()[-1])
        else:
            found[line.split(":")[0]] = []
    return found


OLD = {"app:parse app:main": 100, "app:sort app:sort app:main": 400, "app:steady app:main": 450,
       "app:dropped app:main": 49, "app:rare app:main": 1}
NEW = {"app:steady app:main": 460, "app:added app:parse app:main": 240,
       "app:parse app:main": 1100, "app:sort app:main": 200}


def test_functions_grow_and_shrink_by_their_own_time(diff, perch, perch_host):
    outcome = diff(OLD, NEW)
    text = outcome.stdout
    assert outcome.stderr == ""
    assert sections(text) == {"Grew": ["parse", "added"], "Shrank": ["sort", "dropped"],
                              "Within sampling noise": ["steady"]}
    assert "left out: 1" in text and "total changed by +100%" in text
    assert text.endswith("perch-host annotate parse\n")
    assert perch_host("diff", "perf.data.old", "perf.data").stdout == text
    assert perch("diff", "perf.data.old", "-", "--format", "json",
                 stdin=capture(NEW)).json()["total"]["change"] == 1
    parse = entries(perch("diff", "--format", "json"))["parse"]
    keys = "old", "new", "change", "old_share", "new_share", "old_samples", "new_samples"
    assert [parse[key] for key in keys] == pytest.approx([0.1, 1.1, 10, 0.1, 0.55, 100, 1100])
    assert parse["change_high"] == pytest.approx(10 + 3 * 1200**0.5 / 100)


def test_by_share_a_longer_capture_is_no_change(diff):
    longer = {stack: 3 * count for stack, count in OLD.items()}
    assert {e["difference"] for e in entries(
        diff(OLD, longer, "--by", "share", "--format", "json")).values()} == {0}
    assert "steady" in sections(diff(OLD, NEW, "--by", "share").stdout)["Shrank"]


def test_children_count_recursion_once(diff):
    found = entries(diff(OLD, NEW, "--children", "--format", "json"))
    assert {name: (found[name]["old_samples"], found[name]["new_samples"])
            for name in ("main", "sort", "parse")} == {
        "main": (1000, 2000), "sort": (400, 200), "parse": (100, 1340)}


def test_builds_match_under_other_names_and_versions(diff):
    old = {"app.old:work": 50, "libz.so.1.2:inflate": 30, "libz.so.1.2:work": 5, "app.old:?a": 7}
    new = {"app:?a": 3, "app:?b": 6, "libz.so.1.3:inflate": 40, "app:work": 60}
    outcome = diff(old, new, "--format", "json")
    assert {(e["dso"], e["symbol"]): (e["old_samples"], e["new_samples"])
            for e in outcome.json()["entries"]} == {
        ("app", "work"): (50, 60), ("libz.so", "inflate"): (30, 40), ("libz.so", "work"): (5, 0),
        ("app", "[unnamed]"): (7, 9)}
    assert "app.old and app are taken for one program" in outcome.stderr
    by_module = entries(diff(old, new, "--sort", "dso", "--format", "json"), "dso")
    assert by_module["libz.so"]["old_samples"] == 35 and len(by_module) == 2


def test_other_events_are_compared_by_share_and_losses_are_told(diff):
    outcome = diff(OLD, capture(NEW, kind=0, extra=made.lost(500)), "--format", "json")
    assert outcome.json()["by"] == "share" and outcome.json()["total"]["change"] is None
    assert "the events differ" in outcome.stderr and "lost 20.0%" in outcome.stderr


@pytest.mark.parametrize("condition, status", [
    ("parse>+50%", 1), ("sort>+50%", 0), ("total>+99%", 1), ("total>+101%", 0), ("added>+9%", 1),
    ("max<int>>+5%", 1), ("pars>+1%", 2)])
def test_gates(diff, condition, status):
    diff(OLD, {**NEW, "app:max<int>": 1}, "--fail-if", condition, status=status)


def test_names_stay_text(diff):
    text = diff(OLD, {"app:$(reboot)\x1b[2J": 900}).stdout
    assert "\x1b" not in text and text.endswith(" '$(reboot)\\x1b[2J'\n")


def test_what_cannot_be_compared(diff):
    assert "perf.data.old is a capture, and perf.data is not" in diff(OLD, b"{}", status=2).stderr
    assert "perf.data: the capture has no samples" in diff(OLD, {}, status=1).stderr
    refusal = diff(OLD, NEW, "--core", "a53", status=2).stderr
    assert "--core is for results of stat, and perf.data.old is a capture" in refusal
    assert "not by pid" in diff(OLD, NEW, "--sort", "pid", status=2).stderr
    assert "cpu-clock" in diff(OLD, NEW, "-e", "cycles", status=None).stderr


def test_two_recordings_of_different_builds(arm_board, workload):
    for build, flags in ("old", ""), ("new", "-O1"):
        arm_board.put(workload("spike", arm_board.arch, flags).path, build)
    document = arm_board.run("""mv old spike; perch record -e cpu-clock:u ./spike onset=30 spike=90
        mv new spike; perch record -e cpu-clock:u ./spike onset=90 spike=60
        perch diff --format json""")
    found = entries(document)
    assert found["onset"]["difference"] == pytest.approx(0.06, abs=0.006)
    assert found["spike"]["difference"] == pytest.approx(-0.03, abs=0.006)
    assert found["onset"]["significant"] and found["spike"]["significant"]
