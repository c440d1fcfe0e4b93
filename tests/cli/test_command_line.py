"""What all commands share: finding them, options, help and exit statuses."""

import json
import re

import pytest


def commands_of(program):
    return re.findall(r"^  (\S+(?: \S+)?)  ", program("--help").stdout, re.MULTILINE)


def test_every_command_has_help_that_fits_a_serial_console(perch, perch_host):
    for program in (perch, perch_host):
        assert "version" in commands_of(program)
        for name in commands_of(program):
            text = program(*name.split(), "--help").stdout
            assert text.startswith(f"Usage: {program.path.name} {name} ")
            assert program("help", *name.split()).stdout == text
            assert max(map(len, text.split("\nExamples:")[0].splitlines())) <= 80, name


def test_help_on_a_family_lists_its_commands(perch, perch_host):
    for program in (perch, perch_host):
        text = program("sched", "--help").stdout
        assert "sched latency" in text
        assert program("help", "sched").stdout == text


def test_no_command_has_two_options_of_one_spelling(perch, perch_host):
    for program in (perch, perch_host):
        for name in commands_of(program):
            options = program(*name.split(), "--help").stdout.split("\nOptions:")[1]
            terms = re.findall(r"^ {2,6}(-[\w-]+(?:, -[\w-]+)*)", options, re.MULTILINE)
            spellings = ", ".join(terms).split(", ")
            assert len(spellings) == len(set(spellings)), name


def test_the_other_programs_command_gets_the_line_to_run(perch, perch_host):
    assert "perch-host export --format folded -o 'a b'" in perch(
        "export", "--format", "folded", "-o", "a b", status=2).stderr
    assert "run: perch stat ./app" in perch_host("stat", "./app", status=2).stderr


@pytest.mark.parametrize("words, message", [
    ([], "Usage: perch COMMAND"),
    (["reprot"], "Did you mean `perch report`?"),
    (["info", "--sysrot", "/"], "Did you mean --sysroot?"),
    (["stat", "--interval", "1"], "Did you mean --interval-print or --interval-count?"),
    (["info", "-i"], "--input needs a value"),
    (["info", "--format", "xml"], "not 'xml'"),
    (["version", "extra"], "does not take 'extra'"),
    (["stat", "-p", "--", "sleep", "1"], "pidof"),
    (["\x1b[2J"], "\\x1b[2J"),
])
def test_a_usage_error_names_its_cause(perch, words, message):
    assert message in perch(*words, status=2).stderr


@pytest.mark.parametrize("words", ["list sw", "sys mem", "stat true"])
def test_the_boards_commands_write_json_to_a_named_file(perch, tmp_path, words):
    name, *rest = words.split()
    result = perch(name, "--format", "json", "-o", "out.json", *rest, status=None)
    assert json.loads((tmp_path / "out.json").read_text())["schema"] == 1 and not result.stdout


def test_a_failed_write_is_a_failure(perch):
    with open("/dev/full", "w") as full:
        assert "No space left" in perch("version", stdout=full, status=1).stderr


def test_no_reading_command_writes_over_its_input(perch_host, tmp_path):
    (tmp_path / "perf.data").write_text("precious")
    for name in ("report", "script", "info", "diff", "annotate", "flamegraph", "html",
                 "export --format perf", "sched latency", "sched map", "sched timehist",
                 "sched periods --thread 1", "lock contention", "heap report", "check report",
                 "calls report", "trace report"):
        assert "would destroy it" in perch_host(*name.split(), "-o", "./perf.data", status=2).stderr
    assert (tmp_path / "perf.data").read_text() == "precious"
