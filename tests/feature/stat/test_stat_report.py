"""`stat report` and `diff` on what perf prints, as people save and paste it."""

import json
import re
import shlex

import pytest
from harness import CHECKOUT
from perf_stat_output import FORMS, as_fields, as_text
from perf_stat_pastes import COUNTS, FIELDS, JSON_LINES, PASTES, TEXT, TIMES, in_locale

SAVED = CHECKOUT / "tests/formats/stat-1.json"


@pytest.fixture(params=["perch", "perch_host"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def report(perch_host):
    def run(text, *options, core="cortex-a53", status=0):
        result = perch_host("stat", "report", "-i", "-", *(["--core", core] if core else []),
                            "--format", "json", *options, stdin=text, status=status)
        return result.stderr if status else result.json()

    return run


def values(result, group="events"):
    return {name: figure["value"] for name, figure in result[group].items()}


@pytest.mark.parametrize("name", PASTES)
def test_a_paste_reads_like_the_clean_output(report, name):
    result = report(PASTES[name])
    assert values(result) == {"task-clock": 3340.48, **COUNTS}
    assert [result[key] for key in ("elapsed_s", "user_s", "system_s")] == [3.34884144, 3.3, 0.04]
    assert result["metrics"]["ipc"]["value"] == pytest.approx(0.115535, rel=1e-5)
    assert result["metrics"]["l2_mpki"]["value"] == pytest.approx(42.04886, rel=1e-5)
    assert result["verdict"]["bound"] == "memory" and result["notes"] == []


def test_a_saved_result_keeps_its_warnings(report, perch, tmp_path):
    saved = report(as_text({"cycles:u": 10**9}))
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    for form in "csv", "prometheus":
        said = perch("stat", "report", "-i", "saved.json", "--format", form).stderr
        assert said.count("leaves the kernel out") == 1
    assert "leaves the kernel out" in perch("diff", "saved.json", "saved.json").stderr


@pytest.mark.parametrize("flags", ["", "-x,", "-x;", "-x:", "-j", "-r 3", "-r 3 -x,", "-r 3 -j",
                                   "-I 50", "-I 50 -x,", "-I 50 -j", "--no-big-num"])
def test_what_perf_really_prints(boards, workload, report, flags):
    """On the cache board, where each pass over 32,768 lines misses L2 in every one."""
    board = boards("cache")
    board.put(workload("touch_lines", "aarch64").stripped)
    flags = shlex.join(flags.split())
    printed = board.run(f"perf stat {flags} -e task-clock,cycles:u,instructions:u,r17:u,"
                        "armv8_pmuv3/event=0x03,period=0/u,branch-load-misses,sched:sched_switch "
                        "./touch_lines 32768 20 2>&1").stdout
    result = report(printed)
    assert result["events"]["r17:u"]["value"] == pytest.approx(32768 * 20, rel=0.01), printed
    assert result["metrics"]["l2_mpki"]["user_only"] and result["verdict"]["bound"] == "memory"
    assert result["events"]["branch-load-misses"]["value"] is None
    assert ("sched" if "-x:" in flags else "sched:sched_switch") in result["notes"][0]
    assert ("spread" in result["events"]["task-clock"]) == ("-r" in flags)


def test_perchs_own_forms_give_its_own_figures(boards, workload, report):
    board = boards("cache")
    board.put(workload("touch_lines", "aarch64").stripped)
    live = board.run("perch stat --format json -o - ./touch_lines 32768 20")
    again = report(f"$ perch stat --format json ./touch_lines\n{live.stdout}$ ", core=None)
    assert again == live.json()
    for form in "-x,", "-j":
        result = report(board.run(f"perch stat {form} ./touch_lines 32768 20 2>&1").stdout)
        assert result["verdict"]["bound"] == "memory"
        assert result["events"]["l2d_cache_refill"]["value"] == pytest.approx(32768 * 20, rel=0.1)


def test_a_released_result_is_rated_anew(either):
    saved = json.loads(SAVED.read_text())
    result = either("stat", "report", "-i", SAVED, "--format", "json").json()
    for name, event in saved["events"].items():
        assert result["events"][name] == {**event, **{
            key: pytest.approx(event[key]) for key in event.keys() & {"spread"}}}
    assert result["repeats"] == saved["repeats"]
    assert values(result, "metrics").items() >= values(saved, "metrics").items()
    assert result["metrics"]["access_per_instruction"]["rating"] == "few"
    assert result["verdict"]["command"] == saved["verdict"]["command"]

    text = either("stat", "report", "-i", SAVED).stdout
    assert "Verdict: Bound by memory" in text and len(text.splitlines()) <= 38
    assert " bus_access " in either("stat", "report", "-v", "-i", SAVED).stdout
    either("stat", "report", "-i", SAVED, "-o", "rated.txt")
    assert (either.folder / "rated.txt").read_text() == text


@pytest.mark.parametrize("core", ["a7", "a9", "a53", "a55", "a72", "a76", "v2"])
def test_every_event_of_a_core_still_fits_a_screen(perch_host, core):
    names = ("cycles instructions branches branch-misses l1d_cache l1d_cache_refill mem_access "
             "l1i_cache_refill l2d_cache l2d_cache_refill l2d_cache_wb l3d_cache l3d_cache_refill "
             "bus_access stall_frontend stall_backend r60 r61 re1 re7 re8 re9 page-faults cs")
    counts = {name: 10**9 if name == "cycles" else 7 * 10**7 for name in names.split()}
    text = perch_host("stat", "report", "-i", "-", "--core", core,
                      stdin=as_text(counts, **TIMES)).stdout
    assert len(text.splitlines()) <= 38 and " ipc " in text and "\nVerdict: " in text


def test_shares_and_missing_counts(report):
    result = report("""
     2,000,000,000      cycles                    #    1.5 GHz      ( +-  0.50% )  (66.67%)
     1,000,000,000      instructions              #    0.50  insns per cycle       [50.00%]
   <not supported>      branch-misses
     <not counted>      l2d_cache_refill                                           (0.00%)
        20,000,000      cache-misses  #  4.9 M/sec   ( +-   0.198% )  (scaled from 82.80%)
""")
    events, metrics = result["events"], result["metrics"]
    assert [(event["status"], event.get("share")) for event in events.values()] == [
        ("estimated", 0.6667), ("estimated", 0.5), ("unsupported", None), ("not_counted", None),
        ("estimated", 0.828)]
    assert events["cycles"]["spread"] == 0.005
    assert (metrics["ipc"]["value"], metrics["ipc"]["share"]) == (0.5, 0.5)
    assert metrics["l2_mpki"]["value"] is None
    assert "l2d_cache_refill" in metrics["l2_mpki"]["reason"]
    assert metrics["l1d_mpki"]["value"] == 20, "on ARM, cache-misses is L1"


def test_a_ratio_takes_counts_of_one_mode(report):
    mixed = report(as_text({"cycles": 10**9, "instructions:u": 10**8}))
    assert mixed["metrics"]["ipc"]["value"] is None
    user = report(as_text({"cycles": 10**9, "cycles:u": 8 * 10**8, "instructions:u": 2 * 10**8}))
    assert user["metrics"]["ipc"]["value"] == 0.25 and user["metrics"]["ipc"]["user_only"]
    timed = report(as_text({"cycles": 10**9, "instructions:u": 10**8}, user_s=1, system_s=0))
    assert timed["metrics"]["ipc"]["value"] == 0.1
    assert "leaves the kernel out" in report(as_text({"cycles:u": 10**9}))["notes"][0]


def test_a_paste_from_the_middle_of_intervals(report):
    lines = [f"{second}.001000000 {row}\n" for second in range(50, 55)
             for row in ("1,000.00 msec task-clock", "1,200,000,000 cycles",
                         "200,000,000 instructions")]
    result = report("".join(lines[1:-1]))
    assert values(result) == {"task-clock": 3000, "cycles": 3.6e9, "instructions": 6e8}
    assert result["elapsed_s"] == pytest.approx(3)


def test_the_pmus_name_tells_the_core(report):
    counts = {"armv8_cortex_a53/cpu_cycles/u": 10**9, "armv8_cortex_a53/inst_retired:u/": 10**8,
              "armv8_cortex_a53/config=0xe7/u": 7 * 10**8, "rockchip_ddr/cycles/": 5}
    for form in FORMS:
        result = report(form(counts), core=None)
        assert result["board"]["clusters"][0]["core"] == "Cortex-A53"
        assert result["metrics"]["load_stall_rate"]["value"] == 0.7
        assert "rockchip_ddr/cycles/" in result["notes"][0]


def test_clusters_are_not_counted_twice(report):
    """perf scales each cluster's count up to the whole run."""
    result = report("""
     1,000,000,000      armv8_cortex_a55/cycles/            (25.00%)
     2,000,000,000      armv8_cortex_a76/cycles/            (75.00%)
       400,000,000      armv8_cortex_a55/instructions/      (25.00%)
     6,000,000,000      armv8_cortex_a76/instructions/      (75.00%)
""", core=None)
    assert values(result) == {"cycles": 1_750_000_000, "instructions": 4_600_000_000}
    assert result["metrics"]["ipc"]["status"] == "counted"
    assert [part["metrics"]["ipc"]["value"] for part in result["per_cluster"].values()] == [0.4, 3]

    pinned = report("     <not counted>      armv8_cortex_a53/cpu_cycles/     (0.00%)\n"
                    "           2488961      armv8_cortex_a72/cpu_cycles/\n", core=None)
    assert values(pinned) == {"cpu_cycles": 2488961}


def test_advice_names_the_cache_of_the_cluster_that_did_the_work(report):
    saved = report(as_text({"armv8_cortex_a53/cycles/": 1000,
                            **{f"armv8_cortex_a72/{name}/": COUNTS[name] for name in COUNTS}},
                           **TIMES).replace("a53/cycles/", "a53/cycles/ (0.01%)"), core=None)
    for cluster, kib in zip(saved["board"]["clusters"], (512, 1024)):
        cluster["l2_bytes"] = kib * 1024
    assert "fit the 1024 KiB" in report(json.dumps(saved), core=None)["verdict"]["advice"]


@pytest.mark.parametrize("places", [["CPU0", "CPU1"], ["S0-D0-C0     2", "S0-D0-C1     2"],
                                    ["app-12", "my worker-13"], ["1.001000000", "2.002000000"]])
def test_cpus_threads_and_intervals_add_up(report, places):
    rows = [(place, count, name) for name, count in (("cycles", 700), ("instructions", 350))
            for place in places]
    text = " Performance counter stats for 'x':\n" + "".join(
        f"{place}      {count} 000 000      {name}\n" for place, count, name in rows)
    fields = "".join(f"{re.sub('  +', ',', place)},{count}000000,,{name},1000,100.00,,\n"
                     for place, count, name in rows)
    for form in text, fields:
        assert values(report(form)) == {"cycles": 1.4e9, "instructions": 7e8}


def test_runs_of_the_same_work_are_merged(report):
    result = report(as_text({"cycles": 10**9, "instructions": 10**8}, elapsed_s=1.0)
                    + as_text({"instructions": 10**8, "r17": 4 * 10**6}, elapsed_s=1.02))
    assert result["metrics"]["l2_mpki"]["value"] == 40 and result["elapsed_s"] == 1.01
    assert "2 runs were merged" in result["notes"][0]


def test_unknown_events_are_named_and_left_out(report):
    for form in FORMS:
        result = report(form({**COUNTS, "frobs": 12, "rfe": 3, "stall_backend": 10**9}))
        assert values(result) == {**COUNTS, "stall_backend": None}
        assert "Cortex-A53: frobs, rfe." in result["notes"][0]
        assert "the right core?" in result["events"]["stall_backend"]["reason"]


def test_zeros_from_an_emulator_are_no_evidence(report):
    result = report(as_text({"cycles": 10**9, "instructions": 10**9, "r17": 0, "r03": 0}))
    assert result["metrics"]["l2_mpki"]["value"] is None and result["verdict"]["bound"] == "unknown"


def test_without_a_core_nothing_is_assumed(report):
    result = report(as_text({"cycles": 10**9, "instructions": 10**8, "cache-misses": 10**7,
                             "r17": 10**6}), core=None)
    assert result["metrics"]["ipc"]["value"] == 0.1 and "l1d_mpki" not in result["metrics"]
    assert "--core" in result["notes"][0] and "r17" in result["notes"][1]


def test_idle_time_shows_without_an_elapsed_time(report):
    result = report("0.61,msec,task-clock,610000,100.00,0.001,CPUs utilized\n")
    assert result["verdict"]["bound"] == "waiting"


@pytest.mark.parametrize("target, command, summary", [
    ("CPUs 0-3", "sleep 1", "the CPUs were idle"), ("CPUburn", "CPUburn", "off the CPU")])
def test_a_command_is_not_taken_for_cpus(report, target, command, summary):
    saved = report(as_text(COUNTS, elapsed_s=100, cpu_s=3))
    result = report(json.dumps({**saved, "target": target, "command": command}))
    assert summary in result["verdict"]["summary"]


def test_the_command_of_the_heading_stays_text(report):
    result = report(as_text(COUNTS, target="./app $(reboot) ;ls"))
    assert shlex.split(result["verdict"]["command"])[-3:] == ["./app", "$(reboot)", ";ls"]
    assert "'$(reboot)' ';ls'" in result["verdict"]["command"]
    for target in "sh -c ./a; ./b", "sh\t-c\t./a; ./b":
        script = report(as_text(COUNTS, target=target))["verdict"]["command"]
        assert shlex.split(script)[-3:] == ["sh", "-c", "./a; ./b"]
    assert report(as_text(COUNTS, target="system wide"))["verdict"]["command"].endswith(
        "-a -- sleep 10")


@pytest.mark.parametrize("text, words", [
    ("1.234 cycles\n2.468 instructions\n", "line 1: '1.234' for cycles is ambiguous"),
    ("2,468,000 cycles\n1.234 instructions\n", "line 2: '1.234' for instructions is ambiguous"),
    ("2.468.000 cycles\n1,234 instructions\n", "line 2: '1,234' for instructions is ambiguous"),
    ("1,234 msec task-clock\n", "'1,234' for task-clock is ambiguous"),
    ("12,34 cycles\n", "'12,34' for cycles is ambiguous"),
    ("1,2345,678 cycles\n", "is not a number"),
    ("1.2G cycles\n", "is not a number"),
    (FIELDS.replace("6039", "#N/A"), "line 4: '#N/A' for branch-misses is not a number"),
    (TEXT + as_text(COUNTS, target="./other"), "the one at line 16 is of another command"),
    (TEXT + as_text({"cycles": 5 * 10**9}), "the one at line 18 has other counts"),
    (as_fields(COUNTS) + as_fields({"cycles": 5 * 10**9}), "the one at line 5 has other counts"),
    (JSON_LINES.replace("100.0}", "100,00}"), "line 1 is from perf stat -j, but is not valid"),
    ("", "nor does it hold counts of perf stat"),
    ("hello\n", "nor does it hold counts of perf stat"),
    (as_text({"frobs": 1}), "that perch knows: frobs"),
    (TEXT.encode("utf-16"), "UTF-16"),
    (b"PERFILE2\x68\0\0\0", "it is a capture"),
    (as_text({f"cycles:{'u' * (n % 70)}{'h' * (n // 70)}": 1 for n in range(5000)}),
     "limit of 4096"),
], ids=range(18))
def test_what_cannot_be_read_has_a_cause(report, text, words):
    assert words in report(text, status=1)


def test_an_unknown_core_is_refused(either):
    assert "cortex-a76" in either("stat", "report", "-i", "-", "--core", "cortx-a76", stdin=TEXT,
                                  status=2).stderr
    assert "-i FILE" in either("stat", "report", status=2).stderr


def test_diff_takes_the_same_files(either):
    def write(name, text):
        (either.folder / name).write_text(text)

    def with_spread(cycles):
        return as_text({**COUNTS, "cycles": cycles}).replace("':", "' (5 runs):").replace(
            " cycles", " cycles    ( +-  1.00% )")

    write("old.txt", in_locale(".", ","))
    write("new.csv", as_fields({**COUNTS, "l2d_cache_refill": 2 * 46771688}))
    changed = either("diff", "old.txt", "new.csv", "--core", "a53", "--format", "json",
                     "--fail-if", "l2_mpki>+10%", status=1).json()
    assert changed["metrics"]["l2_mpki"]["new"] == pytest.approx(84.0977, rel=1e-5)
    either("diff", "old.txt", "new.csv", "--core", "a53", "--fail-if", "ipc<-1%")
    assert "l2_mpki" in either("diff", SAVED, "new.csv", "--core", "a53").stdout

    # Five runs each with 1% of standard error: by Student's t, 3.3% is still noise.
    write("five.txt", with_spread(10**9))
    for cycles, word in (1_030_000_000, "noise"), (1_040_000_000, "higher"):
        write("other.txt", with_spread(cycles))
        table = either("diff", "five.txt", "other.txt").stdout
        assert re.search(f"^cycles .* {word}$", table, re.M)
