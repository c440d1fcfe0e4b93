"""samply and Hotspot read `export --format perf` of a board's capture, stack for stack."""

import json
import re
import struct
from collections import Counter
from urllib.parse import unquote
from urllib.request import ProxyHandler, build_opener

import pytest
from harness import TIMEOUT_S
from harness.peers import free_port, from_conda_forge, unpacked
from harness.programs import PERCH_HOST, Program
from manual import recipe
from recordings import stacks_of

pytestmark = pytest.mark.slow

OWN_FUNCTIONS = {"main", "onset", "spike"}


def arguments(program):
    """From the manual's line for that program."""
    lines = {words[0]: words[1:] for words in map(str.split, recipe("samply-hotspot"))}
    assert list(lines) == ["perch-host", "samply", "hotspot"]
    return lines[program]


def own_frames(stacks):
    """Counts the stacks by the workload's functions in them. Each tool names libc's in its way."""
    counts = Counter()
    for names, count in stacks.items():
        counts[tuple(name for name in names if name in OWN_FUNCTIONS)] += count
    return counts


class Recording:
    """perf.data and its export plain.data, of a stripped program, in `folder`."""

    def __init__(self, board, program):
        self.folder = board.local_folder
        (self.folder / "build").symlink_to(program.symbols)
        (self.folder / "rootfs").symlink_to(board.sysroot)
        board.put(program.stripped)
        board.run("perch record -g ./spike onset=20 spike=60")
        board.get("perf.data")
        perch_host = Program(PERCH_HOST, self.folder)
        perch_host(*arguments("perch-host"))
        options = "--symbols", "build", "--sysroot", "rootfs"
        self.stacks = own_frames({names[1:]: count for names, count in
                                  stacks_of(perch_host, "perf.data", *options).items()})
        assert self.stacks["main", "spike"] > 2 * self.stacks["main", "onset"] > 100


@pytest.fixture(scope="module", params=["a53", "a7"])
def recording(request, borrow_board, workload):
    with borrow_board(request.param) as board:
        return Recording(board, workload("spike", board.arch))


def samply_stacks(profile):
    """Counts the samples by their frames, root first. A frame is (library's index, address)."""
    stacks = Counter()
    for thread in profile["threads"]:
        for stack in thread["samples"]["stack"]:
            frames = []
            while stack is not None:
                frame = thread["stackTable"]["frame"][stack]
                resource = thread["funcTable"]["resource"][thread["frameTable"]["func"][frame]]
                if resource >= 0:
                    frames.insert(0, (thread["resourceTable"]["lib"][resource],
                                      thread["frameTable"]["address"][frame]))
                stack = thread["stackTable"]["prefix"][stack]
            stacks[tuple(frames)] += 1
    return stacks


def samply_names(samply, profile, frames):
    """Asks samply's server for the names, as its viewer does."""
    request = {"memoryMap": [[lib["debugName"], lib["breakpadId"]] for lib in profile["libs"]],
               "stacks": [frames]}
    with samply.start("load", "--no-open", "--port", f"{free_port()}+", "profile.json",
                      env={"HOME": samply.folder, "SAMPLY_USE_DEBUGINFOD": None}) as server:
        link = next(line for line in server.stdout if b"symbolServer=" in line).decode()
        address = unquote(re.search(r"symbolServer=([^&\s]+)", link)[1])
        assert address.startswith("http://127.0.0.1:")
        with build_opener(ProxyHandler({})).open(f"{address}/symbolicate/v5",
                                                 json.dumps(request).encode(), TIMEOUT_S) as reply:
            [named] = json.load(reply)["results"][0]["stacks"]
    return {frame: answer.get("function") for frame, answer in zip(frames, named)}


def test_samply_has_every_stack_with_its_names(recording):
    samply = Program(from_conda_forge("samply", "0.13"), recording.folder)
    samply(*arguments("samply"), "--save-only", "-o", "profile.json")  # and open no browser
    profile = json.loads((recording.folder / "profile.json").read_text())
    stacks = samply_stacks(profile)
    names = samply_names(samply, profile, sorted({frame for stack in stacks for frame in stack}))
    named = Counter()
    for frames, count in stacks.items():
        named[tuple(map(names.get, frames))] += count
    assert own_frames(named) == recording.stacks


def hotspot_events(stream):
    """The (kind, content) of each event that hotspot-perfparser sends to Hotspot's window."""
    assert stream.startswith(b"QPERFSTREAM\0")
    offset = 16
    while offset < len(stream):
        size, kind = struct.unpack_from("<IB", stream, offset)
        yield kind, stream[offset + 5:offset + 4 + size]
        offset += 4 + size


def hotspot_stacks(stream):
    """Counts the samples by their functions, root first, in the stream of Hotspot 1.3."""
    location_kind, symbol_kind, string_kind, sample_kind = 3, 4, 5, 13
    strings, symbols, parents, stacks = {}, {}, {}, Counter()

    def function_at(location):
        while location >= 0 and location not in symbols:
            location = parents[location]
        return strings.get(symbols.get(location))

    for kind, content in hotspot_events(stream):
        key, first = struct.unpack_from(">ii", content.ljust(8))
        if kind == string_kind:
            strings[key] = content[8:].decode(errors="replace")
        elif kind == symbol_kind:
            symbols[key] = first
        elif kind == location_kind:
            [parents[key]] = struct.unpack_from(">i", content, 28)
        elif kind == sample_kind:
            [depth] = struct.unpack_from(">I", content, 20)
            locations = struct.unpack_from(f">{depth}i", content, 24)
            stacks[tuple(map(function_at, reversed(locations)))] += 1
    return stacks


def test_hotspot_has_every_stack_with_its_names(recording):
    parser = Program(unpacked("hotspot", "hotspot-perfparser"), recording.folder)
    if (trial := parser("--version", status=None)).status:
        pytest.skip(f"it needs `toolchains/install-packages.sh slow`: {trial.stderr}")
    # Hotspot's window hands its arguments to the parser, in the parser's spelling.
    *options, capture = ({"--appPath": "--app"}.get(word, word) for word in arguments("hotspot"))
    stream = parser(*options, "--input", capture, env={"DEBUGINFOD_URLS": None}).stdout_bytes
    assert own_frames(hotspot_stacks(stream)) == recording.stacks
