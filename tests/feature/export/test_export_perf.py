"""`export --format perf`, and the capture that every later release has to read."""

import platform

import pytest
from harness import CHECKOUT
from known_chains import NO_TABLES, Build
from recordings import info_of, perf_sample_count, stacks_of

VERSION_1 = CHECKOUT / "tests/formats/capture-1.data"


def export(perch_host, source, *options):
    return perch_host("export", "--format", "perf", "-i", source, "-o", "plain.data", *options)


@pytest.mark.parametrize("recorder, options", [("perch", "-g"), ("perf", "-N --call-graph dwarf")])
def test_the_export_needs_neither_stack_bytes_nor_debug_files(request, perch_host, perf, tmp_path,
                                                              recorder, options):
    program = Build(platform.machine(), f"-O2 {NO_TABLES}").program
    request.getfixturevalue(recorder)("record", "-o", "perf.data", "-e", "cpu-clock:u",
                                      *options.split(), program.stripped, 30, "calls", "thread")
    symbols = ("--symbols", program.symbols)
    export(perch_host, "perf.data", *symbols)
    assert stacks_of(perch_host, "plain.data") == stacks_of(perch_host, "perf.data", *symbols)
    plain, original = info_of(perch_host, "plain.data"), info_of(perch_host, "perf.data", *symbols)
    assert plain["stacks"] == original["stacks"] and not plain["compressed"]
    assert (tmp_path / "plain.data").stat().st_mode & 0o777 == 0o600

    assert "STACK_USER" not in perf("evlist", "-v", "-i", "plain.data").stdout
    depths = [len(sample.split()) for sample in
              perf("script", "-F", "ip", "--no-inline", "-i", "plain.data").stdout.split("\n\n")]
    assert sum(depths) == sum((len(names) - 1) * count
                              for names, count in stacks_of(perch_host, "plain.data").items())


def test_a_cut_capture_is_repaired_for_perf(perch, perch_host, perf, workload, tmp_path):
    perch("record", "-e", "page-faults:u", "-c", 1, "--no-compress", "-m", "1M",
          workload("recorded"), "fault=3000")
    whole = (tmp_path / "perf.data").read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[:len(whole) // 2])
    assert "ends early" in export(perch_host, "cut.data").stderr
    plain = info_of(perch_host, "plain.data")
    assert not plain["truncated"] and "ended early" in plain["remarks"][-1]
    assert (perf_sample_count(perf("report", "--stats", "-i", "plain.data")) == plain["samples"]
            == info_of(perch_host, "cut.data")["samples"] > 1000)


def test_the_export_can_be_piped_and_takes_no_filters(perch_host, perf):
    stream = perch_host("export", "--format", "perf", "-i", VERSION_1).stdout_bytes
    script = perf("script", "-G", "-F", "tid", "-i", "-", stdin=stream)
    assert len(script.stdout.split()) == info_of(perch_host, VERSION_1)["samples"]
    refusal = perch_host("export", "--format", "perf", "-i", VERSION_1, "--pid", 1, status=2)
    assert "whole capture" in refusal.stderr


@pytest.mark.parametrize("recorder", ["quipper", "simpleperf", "hiperf", "linux-perf-data"])
def test_other_recorders_captures_keep_their_samples(perch_host, shared, recorder):
    captures = sorted(shared("captures").glob(f"{recorder}/*"))[:4]
    readable = [path for path in captures if not perch_host("info", "-i", path, status=None).status]
    assert readable
    for path in readable:
        export(perch_host, path)
        plain, original = (info_of(perch_host, name) for name in ("plain.data", path))
        assert [(event["name"], event["samples"], event["total"]) for event in plain["events"]] == [
            (event["name"], event["samples"], event["total"]) for event in original["events"]]


@pytest.mark.parametrize("name, samples", [("capture-1.data", 19), ("capture-1-packed.data", 20)])
def test_a_version_1_capture_is_still_read(perch, perch_host, name, samples):
    """From the a7 board: `perch record -g -e cycles:u -c 1000003 ./recorded spin=20`."""
    capture = VERSION_1.with_name(name)
    for reader in perch, perch_host:
        info = info_of(reader, capture)
        assert (info["arch"], info["samples"], info["truncated"]) == ("armv7l", samples, False)
    stack = ("recorded", "_start", "__libc_start_main", "libc.so.6+0x1e2c4", "main", "hot_loop")
    assert stacks_of(perch_host, capture) == {stack: samples}


def test_a_version_1_capture_with_kept_bytes_still_gives_the_boards_guesses(perch_host):
    """From the a7 board: `perch record -g -c 1000003 ./crowd spin 10000000`, stripped."""
    callers = ("crowd", "crowd+0x977", "__libc_start_main", "libc.so.6+0x1e2c4", "crowd+0x795")
    assert stacks_of(perch_host, VERSION_1.with_name("capture-1-kept.data")) == {
        (*callers, "crowd+0xa4e"): 10, (*callers, "crowd+0xa50"): 10}
