"""A user's desk: a board and a folder on the workstation, where lines are run as they are typed."""

import gzip
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import closing
from dataclasses import dataclass, field

from harness.peers import installed
from harness.programs import PERCH_HOST, Program
from harness.terminal import Terminal
from harness.workloads import build_workload
from ssh_board import SshBoard

ON_TERMINAL = "# on a terminal"
# The workstation's programs besides perch-host, with their Debian packages.
TOOLS = {"go": "golang-go", "callgrind_annotate": "valgrind"}


class Desk:
    """`script` is all that will be typed. The workstation sees the board's newest captures."""

    def __init__(self, boards, name, folder, script):
        self.folder, self._has_new_files, self._remote = folder, False, "remote"
        if re.search(r"remote .*@", script):
            self.board = boards(name, private=True, forward_port=22)
            words = SshBoard(self.board, folder, Program(PERCH_HOST, folder)).arguments([])
            self._remote = shlex.join(map(str, words[:-2]))
        else:
            self.board = boards(name)

    def on_board(self, line, status=0):
        self._has_new_files = True
        if line.endswith("&"):
            # The board stands still between commands, so this is the user's time to type.
            return self.board.run(f"exec >/dev/null 2>&1; {line} usleep 300000").stdout
        return self.board.run(f"exec 2>&1; {line}", status=status).stdout

    def _host_script(self, line):
        if self._has_new_files:
            listing = self.board.run("ls -d *.data *.json incidents", status=None)
            for name in listing.stdout.splitlines():
                self.board.get(name, self.folder / name)
        self._has_new_files = False
        line = re.sub(r"(?<=perch-host )remote", lambda _: self._remote, line)
        return (f"export PATH={shlex.quote(str(PERCH_HOST.parent))}:$PATH LC_ALL=C.UTF-8 "
                f'XDG_CACHE_HOME="$PWD/cache"; {line}')

    def on_host(self, line, status=0):
        script = self._host_script(line)
        if not line.endswith(ON_TERMINAL):
            return Program("sh", self.folder)("-c", f"exec 2>&1; {script}", status=status).stdout
        with closing(Terminal(self.folder)) as terminal:
            terminal.enter(script)
            return terminal.wait("q quit")

    def on_host_until(self, line, pattern):
        """Presses Ctrl-C once the output has a match."""
        text = ""
        with Program("sh", self.folder).start("-c", self._host_script(f"exec {line}"),
                                              stderr=subprocess.STDOUT) as process:
            while not re.search(pattern, text) and (more := process.stdout.readline()):
                text += more.decode()
            os.killpg(process.pid, signal.SIGINT)
            return text + process.communicate()[0].decode()


@dataclass(frozen=True)
class Shows:
    """What a line must print, or write to the file of its `-o` or `>`. A bare pattern will do."""

    pattern: str
    status: int = 0
    ctrl_c_after_s: int = 0  # by the board's clock; on the workstation, once the pattern shows


def endless(pattern):
    """For a line that runs until Ctrl-C."""
    return Shows(pattern, ctrl_c_after_s=5)


DAEMON = "./app forever &"


class AppDesk(Desk):
    """Has tests/workloads/shop.c: as ./app and ./stripped on the board, in build/ and rootfs/."""

    def __init__(self, boards, name, folder, script):
        super().__init__(boards, name, folder, script)
        app = build_workload("shop", self.board.arch, output="app")
        self.board.machine.put([(app.path, self.board.folder / "app"),
                                (app.stripped, self.board.folder / "stripped")])
        for place in "build", f"rootfs{self.board.folder}":
            shutil.copytree(app.symbols, folder / place)

    def is_for_host(self, line):
        program = line.split()[0]
        if program in TOOLS:
            installed(program, TOOLS[program], self.folder)
        return program in TOOLS or program.endswith("perch-host")

    def run(self, line, status=0):
        return (self.on_host if self.is_for_host(line) else self.on_board)(line, status)

    def _written_by(self, line):
        if not (named := re.search(r" (?:-o|>) ([\w/-]+\.[\w.]+)", line)) or line.endswith("&"):
            return ""
        content = ((self.folder / named[1]).read_bytes() if self.is_for_host(line)
                   else self.board.run(["cat", named[1]]).stdout_bytes)
        content = gzip.decompress(content) if named[1].endswith(".gz") else content
        return content.decode(errors="replace")

    def check(self, line, shows):
        shows = shows if isinstance(shows, Shows) else Shows(shows)
        if not shows.ctrl_c_after_s:
            text = self.run(line, shows.status)
        elif self.is_for_host(line):
            text = self.on_host_until(line, shows.pattern)
        else:
            text = self.on_board(f"timeout -s INT {shows.ctrl_c_after_s} {line}")
        print(f"$ {line}\n{text[:3000]}")
        assert re.search(shows.pattern, text + self._written_by(line), re.M), (line, shows.pattern)


@dataclass
class Plan:
    """How to try some lines that the project prints."""

    shows: list  # one for each line
    before: str = ""  # the lines that the user has run
    board: str = "a53"
    fill: dict = field(default_factory=dict)  # what stands for the user's own value, and a value
    files: dict = field(default_factory=dict)  # on the workstation, by name

    def follow(self, lines, boards, folder):
        desk = AppDesk(boards, self.board, folder, "\n".join(lines))
        for name, text in self.files.items():
            (folder / name).write_text(text)
        for line in self.before.splitlines():
            desk.run(line.strip())
        for line, shows in zip(lines, self.shows, strict=True):
            for word, value in self.fill.items():
                line = line.replace(word, value(desk) if callable(value) else value)
            desk.check(line, shows)
