"""Records one command alike on this machine and on the boards, and reads its stacks."""

import platform
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from known_chains import DEBIAN_ARCHES, judge
from runner.cache import cached
from runner.debian import download_packages, extract

PLACES = ["here", "a53", "a7"]


class Here:
    """As much of a board as these tests use."""

    arch = "native"

    def __init__(self, perch):
        self.perch = perch
        self.folder = perch.folder

    def put(self, source, name=None):
        copy = shutil.copytree if Path(source).is_dir() else shutil.copy
        copy(source, self.folder / (name or Path(source).name))

    def run(self, script, user=False, timeout=None):
        if user:
            pytest.skip("only the boards have an ordinary user")
        done = subprocess.run(f'perch() {{ "{self.perch.path}" "$@"; }}; {script}', shell=True,
                              cwd=self.folder, capture_output=True, text=True, timeout=timeout)
        assert done.returncode == 0, done
        return done

    def get(self, name):
        return self.folder / name


class Place:
    def __init__(self, name, perch, boards, reader):
        self.is_here = name == "here"
        self.machine = Here(perch) if self.is_here else boards(name)
        self.arch = self.machine.arch
        self.put = self.machine.put
        self.reader = reader
        self.sysroot = [] if self.is_here else ["--sysroot", self.machine.sysroot]

    def record(self, command, period=100003, before="", user=False):
        """`before` is the start of the same shell script."""
        event = "-e cpu-clock:u -F 2999" if self.is_here else f"-e cycles:u -c {period}"
        allow = "echo {} >/proc/sys/kernel/perf_event_paranoid"
        if user and not self.is_here:
            self.machine.run(allow.format(2))
        result = self.machine.run(f"{before} perch record -g {event} {command}", user=user)
        if user:
            self.machine.run(allow.format(3))
        self.capture = self.machine.get("perf.data")
        return result

    def stacks(self, *options):
        return judge(self.reader, self.capture, *options)


def only(*names):
    return pytest.mark.parametrize("place", names, indirect=True)


def random_pauses(count):
    """From before the attachment to after a recording of 30 ms, on a fast machine or a slow one."""
    generator = random.Random(count)
    return " ".join(f"{0.0005 * 300 ** generator.random():.4f}" for _ in range(count))


def program_of(place):
    """Here, `perch` is a function of the shell, and $! would be a subshell."""
    return place.machine.perch.path if place.is_here else "perch"


def count(verdict, pattern):
    """The samples whose stack, written root first with semicolons, has a match."""
    return sum(samples for names, samples in verdict.stacks.items()
               if re.search(pattern, ";".join(names)))


def debian_program(suite, arch, packages, patterns):
    """A folder with some files of packages that Debian 12 lacks, or has only in another version."""
    debian_arch = DEBIAN_ARCHES[platform.machine() if arch == "native" else arch]

    def unpack(folder):
        for package in download_packages(suite, debian_arch, packages):
            extract(package, patterns, folder)

    return cached(f"{packages[0]}-{suite}-{debian_arch}", [*packages, *patterns], unpack)
