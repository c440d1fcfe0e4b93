"""`perch-host remote` against a stand-in for ssh: a shell here, or a board that misbehaves."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys

import made_capture as made
import pytest
from harness.programs import PERCH_HOST, perch_binary

RESULT, EXIT, FILE, FILE_END, SYMBOL_REQUEST, SYMBOLS = 13, 14, 15, 16, 17, 18
GREETING = b"perch-remote x86_64\nperch-remote ready\nperch-remote tethered\n"
SHELL = "#!/bin/sh\nexec sh\n"


def message(kind, body=b""):
    return struct.pack("<II", kind, len(body)) + body


@pytest.fixture
def remote(perch_host, tmp_path):
    """remote(script, words...) runs in tmp_path/work, with that script as its ssh."""
    for folder in "bin", "work", "board":
        (tmp_path / folder).mkdir()

    def run(script, *words, options=(), **settings):
        (tmp_path / "bin/ssh").write_text(script)
        (tmp_path / "bin/ssh").chmod(0o755)
        return perch_host("remote", "--place", tmp_path / "board", *options, "board", "--", *words,
                          cwd=tmp_path / "work", **settings,
                          env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
                               "XDG_CACHE_HOME": tmp_path / "cache"})

    return run


@pytest.fixture
def quick(tmp_path):
    """Options that copy a short script, which starts this machine's perch, in place of perch."""
    perch = shlex.quote(str(perch_binary()))
    (tmp_path / "bin/quick").write_text(f'#!/bin/sh\n[ "$2" = --is ] || exec {perch} "$@"\n')
    return ["--perch", tmp_path / "bin/quick"]


def board_that_says(speech):
    return (f"#!{sys.executable}\nimport sys\n"
            f"sys.stdout.buffer.write({speech!r}); sys.stdout.flush(); sys.stdin.buffer.read()\n")


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_a_board_cannot_choose_a_path(remote, tmp_path):
    path = f"/../../..{tmp_path}/planted".encode()
    build_id = struct.pack("<B3x20s", 20, b"../../../../planted\0")
    mapping = made.record(10, struct.pack("<iiQQQ", 10, 10, 0x1000, 0x1000, 0) + build_id
                          + struct.pack("<II", 5, 2) + made.padded(path + b"\0")
                          + made.trailer(10, 10, 0), made.USER | 1 << 14)
    capture = made.pipe_layout(mapping + made.sample(0x1100))
    speech = (GREETING + message(RESULT, capture) + message(EXIT, bytes(4))
              + message(FILE, b"#!/bin/sh\n") + message(FILE_END, bytes(4)))
    assert "it is not the file that ran" in remote(board_that_says(speech), "record", "x").stderr
    assert files_under(tmp_path) == {"bin/ssh", "work/perf.data"}


def test_a_result_that_was_not_asked_for_is_dropped(remote, tmp_path):
    remote(board_that_says(GREETING + message(RESULT, b"x") + message(EXIT, bytes(4))), "stat", "x")
    assert files_under(tmp_path) == {"bin/ssh"}


def symbols_sent(remote, tmp_path, program, command, build_id):
    """The answer to a board that asks for the symbols of that build, by the program's own path."""
    request = struct.pack("<QB20s1019s", 0, len(build_id), build_id, bytes(program.path))
    board = (f"#!{sys.executable}\nimport struct, sys\n"
             f"sys.stdout.buffer.write({GREETING + message(SYMBOL_REQUEST, request)!r})\n"
             "sys.stdout.flush(); heard = b''; read = sys.stdin.buffer.read\n"
             f"while not heard.endswith({struct.pack('<II', SYMBOLS, 4)!r}): heard += read(1)\n"
             "size, answer = struct.unpack('<I', read(4))[0], b''\n"
             "while len(answer) < size: answer += read(struct.unpack('<II', read(8))[1])\n"
             "open('answer', 'wb').write(answer)\n"
             f"sys.stdout.buffer.write({message(EXIT, bytes(4))!r}); sys.stdout.flush(); read()\n")
    remote(board, command, "x", options=["--symbols", program.symbols, "--sysroot", "/"])
    return tmp_path / "work/answer"


@pytest.mark.parametrize("arch", ["native", "armv7"])
def test_a_board_gets_only_the_symbols_of_its_own_build_and_only_to_print_them(
        remote, tmp_path, workload, arch):
    def readelf(*arguments):
        return subprocess.run(["readelf", "-W", *arguments], capture_output=True, text=True).stdout

    program = workload("calls", arch)
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", readelf("-n", program))[1])
    answer = symbols_sent(remote, tmp_path, program, "calls", build_id)
    sent, original = (readelf("-s", path).split("'.symtab'")[1] for path in (answer, program))
    assert sent == original
    assert "PROGBITS" not in readelf("-S", answer)
    for command, other_id in [("stat", build_id), ("record", build_id), ("calls", build_id[::-1]),
                              ("calls", b""), ("top", build_id[::-1])]:
        assert symbols_sent(remote, tmp_path, program, command, other_id).read_bytes() == b""


@pytest.mark.parametrize("speech, cause", [
    (GREETING + b"\xff" * 8, "sent what perch does not"),
    (b"perch-remote mips\x1b[2J\n", "no perch for a board whose `uname -m` is 'mips\\x1b[2J'"),
    (b"motd\n" * 20000, "prints without end"),
], ids=["nonsense", "foreign", "endless"])
def test_a_strange_board_is_refused_with_the_cause(remote, speech, cause):
    assert cause in remote(board_that_says(speech), "stat", "x", status=1).stderr


@pytest.mark.parametrize("words, remedy", [
    ("stat -x, --append -o log true", ">>log"),
    ("stat -I 10 --format prometheus -o log sleep 1", "on the board"),
    ("sys 0.01 2 --format prometheus -o log", "on the board"),
])
def test_what_would_spoil_a_file_here_is_refused(remote, tmp_path, words, remedy):
    (tmp_path / "work/log").write_text("earlier")
    assert remedy in remote(SHELL, *words.split(), status=2).stderr
    assert (tmp_path / "work/log").read_text() == "earlier"


def test_heap_records_there_and_reports_here(remote, workload, tmp_path):
    result = remote(SHELL, "heap", "--format", "json", "-o", "my.data", "-qE1",
                    "--full-names", workload("planted_heap"), "--format")
    assert result.json()["leaked_bytes"] == 4072
    assert "planted_heap.c:" in result.stdout  # only perch-host reads lines
    assert files_under(tmp_path / "work") == {"my.data"}


def test_a_failed_login_says_what_to_check(remote):
    result = remote("#!/bin/sh\nexit 255\n", "version", options=["-p2222", "-F", "a b"], status=1)
    assert "`ssh -T -p 2222 -F 'a b' board sh`" in result.stderr


def test_the_next_measurement_goes_through_remote_too(remote, quick, tmp_path):
    counts = remote(SHELL, "stat", "sleep", "0.1", options=quick).stderr
    program, *words = shlex.split(counts.partition("\nNext: ")[2])
    assert program == str(PERCH_HOST) and words == [
        "remote", "--place", f"{tmp_path}/board", *map(str, quick), "board", "--",
        "record", "--off-cpu", "--", "sleep", "0.1"]


def test_a_talkative_login_is_no_trouble(remote, perch):
    login = "#!/bin/sh\necho Welcome; printf 'no line end'; exec sh\n"
    assert remote(login, "version").stdout == perch("version").stdout


@pytest.mark.parametrize("words", [[], ["board"], ["board", "--"], ["--", "-oBatchMode=x", "top"]])
def test_a_missing_board_or_command_is_a_usage_error(perch_host, words):
    assert "root@board -- stat" in perch_host("remote", *words, status=2).stderr


@pytest.mark.parametrize("words", [
    "sys -ao out 0.01 1", "sys 0.01 1 -aoout", "sys --all --output=out 0.01 1",
    "sys --out out 0.01 1", "sys -o first -o out 0.01 1", "list sw --output out",
    "stat -nvo out true -o other", "stat -e task-clock -x -o -o out true",
    "record -qe cpu-clock -go out true -o other", "record -e cpu-clock --call-graph fp -qoout true",
])
def test_every_spelling_of_the_output_writes_here(remote, quick, tmp_path, words):
    remote(SHELL, *words.split(), options=[*quick, "-C", tmp_path / "board", "--no-fetch"])
    assert files_under(tmp_path / "work") == {"out"}
    assert {path.name for path in (tmp_path / "board").rglob("*") if path.is_file()} == {"perch"}


@pytest.mark.parametrize("words, complaint", [
    ("sys -a! -o out", "unknown option -!"), ("sys --outptu out", "Did you mean --output?"),
    ("sys --all=1 -o out", "--all takes no value"), ("sys -ao", "--output needs a value"),
    ("sis -o out", "unknown command"),
])
def test_the_board_refuses_a_mistyped_line(remote, quick, tmp_path, words, complaint):
    assert complaint in remote(SHELL, *words.split(), options=quick, status=2).stderr
    assert not files_under(tmp_path / "work")


def test_a_shell_needs_no_builtin_that_finds_commands(remote, quick, perch, tmp_path):
    (tmp_path / "profile").write_text("enable -n command type hash\n")
    shell = f"#!/bin/sh\nexport BASH_ENV={tmp_path}/profile\nexec bash\n"
    result = remote(shell, "version", options=quick)
    assert "copying perch" in result.stderr and result.stdout == perch("version").stdout


def test_a_missing_tool_is_named(remote, tmp_path):
    (tmp_path / "tools").mkdir()
    for tool in "uname", "mkdir", "chmod", "rm":
        (tmp_path / "tools" / tool).symlink_to(shutil.which(tool))
    shell = f"#!/bin/sh\nPATH={tmp_path}/tools exec /bin/sh\n"
    assert "the board has no mv" in remote(shell, "version", status=1).stderr
