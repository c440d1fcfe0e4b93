"""Lines from perf tutorials, and those of docs/guide.md, as users type them."""

import re

import pytest
from harness import CHECKOUT
from harness.programs import PERCH_HOST, Program

# Each with a pattern that its output must hold. In order, since some read what others wrote.
RECIPES = [
    ("perch list; perch list hw; perch list cache; perch list --raw-dump pmu", "l2d_cache_refill"),
    ("perch version; perch test", "overflow"),
    ("perch stat ./app 2000", "Verdict"),
    ("perch stat -r 5 -e cycles,instructions,cache-misses,branch-misses,context-switches ./app",
     r"\+-"),
    ("perch stat -p $(pidof app) -- sleep 10", "ipc"),
    ("perch stat -e cycles,instructions -A -a -- sleep 5", "CPU ?0"),
    ("perch record ./app", r"[1-9][\d,]* samples"),
    ("perch record -F99 -a -g ./app", "Stacks"),
    ("perch record -e cache-misses -g ./app", r"[1-9][\d,]* samples"),
    ("perch report", "process_data"),
    ("perch report -g > out.txt; cat out.txt", "process_data"),
    ("perch report -g caller", "main"),
    ("perch script > out.perf; cat out.perf", "process_data"),
    ("perch record -F 99 -g --call-graph dwarf -p $(pidof app) -o spike.data -- sleep 30",
     "wrote spike.data"),
    ("perch report -i spike.data --stdio --percent-limit 1", "process_data"),
    ("timeout -s INT 1 perch record -e cycles -g -a -p $(pidof app)", "warning"),
    ("timeout -s INT 1 perch record -p $(pidof app) -C 0", r"[1-9][\d,]* samples"),
    ("perch record -F 99 -z -o perf.data.zstd -- sleep 30", "wrote perf.data.zstd"),
    ("perch record -e sched:sched_switch -g -p $(pidof app) -- sleep 30", "--off-cpu"),
    ("timeout -s INT 3 perch top -p $(pidof app)", "process_data"),
    ("timeout -s INT 3 perch top -e cycles:k", r"\[k\]"),
    ("timeout -s INT 3 perch top -e kmem:kmem_cache_alloc", "kmem_cache_alloc"),
    ("perch sched record -- sleep 10; perch sched record -p $(pidof app) -- sleep 10", "wrote"),
    ("perch sched latency --sort max", "app"),
    ("perch sched map", "app"),
    ("perch lock record ./app; perch lock contention", "(?i)lock"),
]
MISTAKES = [
    ("perch record -e cycles --filter process_data ./app", "report"),
    ("perch report -p $(pidof app)", "top -p"),
    ("perch annotate process_data", "perch-host annotate process_data"),
]


@pytest.fixture
def board(boards, workload):
    """The cache-counting board, where `app` wakes twice a second in the background."""
    board = boards("cache")
    board.put(workload("app", board.arch))
    board.run("./app forever >/dev/null 2>&1 &")
    return board


def test_tutorials_lines_work_as_typed(board):
    for line, pattern in RECIPES:
        result = board.run(f"set -e; {line}")
        assert re.search(pattern, result.stdout + result.stderr), result
    for line, remedy in MISTAKES:
        assert remedy in board.run(line, status=2).stderr


def test_the_guide_can_be_followed(board, workload, tmp_path):
    (tmp_path / "symbols").symlink_to(workload("app", board.arch).symbols)
    blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/guide.md").read_text(), re.S)
    for line in "".join(blocks).splitlines():
        if line.startswith("perch-host"):
            for name in board.run("ls perf.data *.json", status=None).stdout.split():
                board.get(name, tmp_path / name)
            result = Program("sh", tmp_path)("-c", f"{PERCH_HOST.parent}/{line}")
            assert " -o " in line or "process_data" in result.stdout, result
        elif "watch" in line:
            assert "following" in board.run(f"timeout 3 {line}").stderr
        else:
            result = board.run(line)
            assert result.stdout or result.stderr or " -o " in line
    for picture in "flame.svg", "report.html":
        assert (tmp_path / picture).stat().st_size
