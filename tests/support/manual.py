"""The manual's pages, and the examples and recipes in them: see docs/contributing/testing.md."""

import re
import textwrap
from dataclasses import dataclass, field

from desk import Desk
from harness import CHECKOUT
from harness.programs import Program

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]

PARTS = re.compile(r"^<!-- example (?P<name>[\w-]+) on (?P<board>[\w.-]+)(?P<slow>, slow)? -->$"
                   r"|^```console\n(?P<block>.*?)^```", re.M | re.S)
PROMPT = re.compile(r"^(board#|host\$) (.*)\n", re.M)
# An address, or a figure with its sign and unit: these differ from run to run.
FIGURE = re.compile(r"[-+]?(?:0x[0-9a-f]+|\b[0-9a-f]{3,}\b|\d)[\d,.]*"
                    r"(?:[BKMG]\b| (?:[num]?s|[KMG]iB|B)\b)?")
FENCE = re.compile(r"^(?: *<!-- recipe (?P<name>[\w-]+) -->\n)?"
                   r"(?P<indent> {0,3})```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```",
                   re.M | re.S)


@dataclass
class Step:
    on_board: bool
    command: str
    shown: str


@dataclass
class Example:
    name: str
    board: str
    slow: bool
    steps: list = field(default_factory=list)


def examples_of(page):
    examples = []
    for part in PARTS.finditer(page.read_text()):
        if part["name"]:
            examples.append(Example(part["name"], part["board"], bool(part["slow"])))
            continue
        before, *rest = PROMPT.split(part["block"])
        assert examples and not before, f"{page}: no test would run\n{part['block']}"
        examples[-1].steps += [Step(prompt == "board#", command, shown) for prompt, command, shown
                               in zip(rest[::3], rest[1::3], rest[2::3])]
    return examples


def recipes_of(page):
    """The (name, text) of each block to type or to copy. A picture has no language."""
    return [(block["name"], textwrap.dedent(block["text"]))
            for block in FENCE.finditer(page.read_text())
            if block["language"] not in ("", "console")]


def recipe_text(name):
    [text] = [text for page in PAGES for known, text in recipes_of(page) if known == name]
    return text


def recipe(name):
    """The commands of a `sh` block, without comments."""
    lines = (re.sub(r"(^| +)# .*", "", line) for line in recipe_text(name).splitlines())
    return [line for line in lines if line]


def wording(line):
    """What is left of a line without its figures and their plurals, its bars, and its padding."""
    line = FIGURE.sub("0", line).replace(", 0 times:", ":")
    singular = re.sub(r"(0 \w+?)[es]+\b", r"\1", line)
    return re.sub(r"\s+|[*#.]{2,}", "", singular)


def stale_lines(shown, output):
    """`...` stands for lines that the manual leaves out, or for the end of one."""
    printed = [wording(line) for line in output.splitlines()]

    def is_printed(line):
        if line.endswith("..."):
            return any(real.startswith(wording(line[:-3])) for real in printed)
        return wording(line) in printed

    return [line for line in shown.splitlines() if line.strip() and not is_printed(line)]


def build_programs(folder):
    Program("make", CHECKOUT / "docs/examples")(
        f"OUT={folder}", env={"MAKEFLAGS": None, "CROSS_COMPILE": None})
    return folder


def run_example(example, programs, boards, folder):
    """Yields each step with its output. Every command must succeed."""
    text = "\n".join(step.command for step in example.steps)
    desk = Desk(boards, example.board, folder, text)
    board = desk.board
    board.machine.put([(path, board.folder / path.name) for path in (programs / "board").iterdir()
                       if path.name in text])
    if re.search(r"sqlite3|lua5\.4", text):
        board.machine.install_extras()
    (folder / "symbols").symlink_to(programs / "symbols")
    (folder / "rootfs").symlink_to(board.sysroot)
    for step in example.steps:
        output = (desk.on_board if step.on_board else desk.on_host)(step.command)
        yield step, output.replace(str(board.folder), "/work")
