"""The kernel's names: from the capture, kallsyms, vmlinux and module files, under KASLR."""

import bisect
import re
import struct

import made_capture as made
import pytest
from elf_cases import (Reader, binutil, build_id, capture, functions, install, kernel_sample,
                       mapping_with_id, tool)
from harness.boards import QUICK_PERF_RECORD
from harness.programs import perch_binary
from harness.workloads import SOURCES

LINKED = 0xffff800008000000
LOADED = LINKED + 0x2a5e00000
MODULE = 0xffff800001230000
KERNEL = "[kernel.kallsyms]"
SYSTEM_CALLS = "dd if=/dev/zero of=/dev/null bs=1 count=10000"


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


def kernel_capture(addresses, identity="ab" * 20, module_identity="", module_path="[snd_pcm]"):
    return capture(
        mapping_with_id(f"{KERNEL}_text", LOADED, 0x100000, LOADED, identity, in_kernel=True)
        + mapping_with_id(module_path, MODULE, 0x4000, 0, module_identity, in_kernel=True)
        + b"".join(map(kernel_sample, addresses)), features={4: made.text_feature("6.1.0")})


def listing(start, module=MODULE):
    rows = [(0, "T __irqentry_text_start"), (0, "T _text"), (0, "t handle_irq"), (0x80, "t $x"),
            (0x100, "T schedule"), (0x200, "T _etext"), (0x300, "D jiffies")]
    return ("".join(f"{start + offset:x} {row}\n" for offset, row in rows)
            + f"{module:x} t pcm_write\t[snd_pcm]\n")


PLACES = [LOADED + 0x90, LOADED + 0x1fc, LOADED + 0x200, MODULE + 8]


@pytest.mark.parametrize("text, in_module", [
    (listing(LOADED), "pcm_write"),
    ("\ufeff" + listing(LOADED).replace("\n", " \r\n\r\n").rstrip(), "pcm_write"),
    (listing(LINKED), "[unknown]"),
    (listing(LOADED, MODULE + 0x10000), "[unknown]"),
], ids=["same boot", "saved on Windows", "System.map or another boot", "module reloaded"])
def test_kallsyms(reader, tmp_path, text, in_module):
    (tmp_path / "kallsyms").write_text(text)
    assert reader.load(kernel_capture(PLACES)).names("--kallsyms", "kallsyms") == [
        "handle_irq", "schedule", "[unknown]", in_module]


@pytest.mark.parametrize("prefix", ["__pfx_", "__cfi_"])
def test_a_preamble_is_no_part_of_the_function_before_it(reader, tmp_path, prefix):
    # Long enough for lines to straddle the blocks in which it is read.
    rows = [(0, "_text"), (0, "__cfi_check")] + [
        row for n in range(1, 3000) for row in ((64 * n - 16, f"{prefix}f{n}"), (64 * n, f"f{n}"))]
    (tmp_path / "kallsyms").write_text("".join(f"{LOADED + at:x} T {name}\n" for at, name in rows))
    places = [8, 64 + 47, 64 + 48, *(64 * n for n in range(1, 3000))]
    assert reader.load(kernel_capture([LOADED + at for at in places])).names(
        "--kallsyms", "kallsyms") == ["__cfi_check", "f1", "[unknown]",
                                      *(f"f{n}" for n in range(1, 3000))]


def test_kallsyms_may_cross_a_boundary_of_4_gib(reader, tmp_path):
    start = 0xffff8000ffffff00
    (tmp_path / "kallsyms").write_text("".join(
        f"{start + 0x40 * n:x} T {f'f{n}' if n else '_text'}\n" for n in range(9)))
    reader.load(capture(mapping_with_id(f"{KERNEL}_text", start, 0x1000, start, "", in_kernel=True)
                        + b"".join(kernel_sample(start + 0x40 * n) for n in range(1, 9))))
    assert reader.names("--kallsyms", "kallsyms") == [f"f{n}" for n in range(1, 9)]


def test_kallsyms_of_another_kernel_is_refused(reader, tmp_path):
    (tmp_path / "kallsyms").write_text(listing(LINKED + 0x40))
    result = reader.load(kernel_capture(PLACES))("script", "-GF", "sym", "--kallsyms", "kallsyms")
    assert set(result.stdout.split()) == {"[unknown]"} and "another kernel" in result.stderr


@pytest.mark.parametrize("text, cause", [
    ("0000000000000000 T _text\n0000000000000000 T schedule\n", "kptr_restrict"),
    (listing(LOADED).replace("\n", "\r"), "lists no kernel functions"),
    ("Linux version 6.1\n", "lists no kernel functions")])
def test_a_useless_kallsyms_gets_the_remedy(reader, tmp_path, text, cause):
    (tmp_path / "kallsyms").write_text(text)
    reader.load(kernel_capture(PLACES))
    assert cause in reader("report", "--kallsyms", "kallsyms", status=1).stderr


def test_this_machines_kernel_never_names_a_boards(reader):
    assert set(reader.load(kernel_capture(PLACES)).names()) == {"[unknown]"}
    assert {"path": "/proc/kallsyms", "reason": "this machine runs another kernel"} in (
        reader.module(name=KERNEL)["tried"])


def test_kallsyms_in_perfs_cache(reader):
    cached = reader.home / ".debug" / KERNEL / ("ab" * 20) / "kallsyms"
    cached.parent.mkdir(parents=True)
    cached.write_text(listing(LINKED))
    assert reader.load(kernel_capture(PLACES)).names()[:2] == ["handle_irq", "schedule"]


@pytest.fixture
def vmlinux(workload):
    return workload("naming", "aarch64", [
        "-nostdlib", "-static", "-Wl,--unresolved-symbols=ignore-all,-e,main", "-Drand()=0",
        "-Datof(text)=0", "-D_STDLIB_H",
        f"-Wl,-Ttext-segment={LINKED:#x},--defsym=_text={LINKED:#x}"], output="vmlinux")


def inlining(reader, *options):
    frames = max(reader.frames(*options), key=len)
    assert {frame.file for frame in frames} == {str(SOURCES / "naming.c")}
    return [frame.function for frame in frames]


@pytest.mark.parametrize("options", [
    ["--vmlinux", "root/boot/vmlinux-6.1.0"], ["--symbols", "root"], ["--sysroot", "root"]])
def test_vmlinux_is_moved_to_where_kaslr_put_it(reader, vmlinux, tmp_path, options):
    install(vmlinux, tmp_path / "root/boot/vmlinux-6.1.0")
    addresses = [address - LINKED + LOADED for address in functions(vmlinux)["hidden"][::4]]
    reader.load(kernel_capture(addresses, build_id(vmlinux)))
    assert set(reader.names(*options)) == {"hidden"}
    assert inlining(reader, *options) == ["inner", "outer", "hidden"]


def test_the_kernel_is_annotated_at_its_linked_addresses(reader, vmlinux):
    sampled = functions(vmlinux)["hidden"][8]
    reader.load(kernel_capture([sampled - LINKED + LOADED], build_id(vmlinux)))
    assert "--vmlinux FILE" in reader("annotate", status=1).stderr
    function, = reader("annotate", "--vmlinux", vmlinux, "--format", "json").json()["functions"]
    assert [row["address"] for row in function["instructions"] if row["samples"]] == [hex(sampled)]


def test_another_vmlinux_is_refused(reader, vmlinux):
    reader.load(kernel_capture([functions(vmlinux)["hidden"][0] - LINKED + LOADED]))
    result = reader("script", "-GF", "sym", "--vmlinux", vmlinux)
    assert result.stdout.split() == ["[unknown]"] and "its build-id is" in result.stderr


@pytest.mark.parametrize("arch", ["aarch64", "armv7"])
@pytest.mark.parametrize("path", ["[snd_pcm]", "/lib/modules/6.1.0/sound/snd-pcm.ko"])
def test_a_modules_file_gives_names_and_lines(reader, tmp_path, arch, path):
    file = tmp_path / "root/lib/modules/6.1.0/sound/snd-pcm.ko"
    file.parent.mkdir(parents=True)
    binutil(arch, "gcc", "-O2", "-g", "-r", "-Wl,--build-id", SOURCES / "naming.c", "-o", file)
    addresses = [MODULE + address for address in functions(file)["hidden"][::4]]
    reader.load(kernel_capture(addresses, module_identity=build_id(file), module_path=path))
    assert inlining(reader, "--sysroot", "root") == ["inner", "outer", "hidden"]


@pytest.mark.parametrize("packer, suffix", [("xz", "xz"), ("zstd", "zst"), ("gzip", "gz")])
def test_a_compressed_modules_file(reader, tmp_path, packer, suffix):
    file = tmp_path / "snd-pcm.ko"
    binutil("aarch64", "gcc", "-O2", "-g", "-gz", "-r", "-Wl,--build-id", SOURCES / "naming.c",
            "-o", file)
    tool(packer, "-k", file)
    path = f"/lib/modules/6.1.0/snd-pcm.ko.{suffix}"
    packed = install(f"{file}.{suffix}", tmp_path / f"root{path}")
    addresses = [MODULE + address for address in functions(file)["hidden"][::4]]
    for name in path, "[snd_pcm]":
        reader.load(kernel_capture(addresses, module_identity=build_id(file), module_path=name))
        assert inlining(reader, "--sysroot", "root") == ["inner", "outer", "hidden"]
    on_board = Reader(tmp_path, perch_binary())
    assert "perch-host reads" in on_board("info", "--sysroot", "root").stdout
    packed.write_bytes(packed.read_bytes()[:-100])
    assert "damaged" in reader("report", "--sysroot", "root").stderr


def test_hiperfs_kernel_functions_reach_to_the_next(reader):
    table = (struct.pack("<I", 1) + made.text_feature(KERNEL) + struct.pack("<IQQ", 0, 0, 0)
             + made.text_feature("") + struct.pack("<I", 2)
             + struct.pack("<QI", LOADED + 0x100, 0) + made.text_feature("schedule")
             + struct.pack("<QI", LOADED + 0x400, 0) + made.text_feature("do_exit"))
    data = mapping_with_id(KERNEL, LOADED, 0x100000, 0, "", in_kernel=True) + b"".join(
        kernel_sample(LOADED + offset) for offset in (0x80, 0x3fc, 0x480, 0x80000))
    assert reader.load(capture(data, features={192: table})).names() == [
        "[unknown]", "schedule", "do_exit", "[unknown]"]


def check_against_kallsyms(names, listed):
    """`names` has lines of ADDRESS NAME+OFFSET. A return address may lie at a function's end."""
    starts = {(int(row[0], 16), row[2]) for row in listed}
    every_start = sorted({start for start, name in starts if name[0] not in "$."})
    for address, name in map(str.split, names):
        function, offset = name.split("+")
        start = int(address, 16) - int(offset, 16)
        assert (start, function) in starts and not re.search("_text_|^_s?text$", function), name
        assert every_start[bisect.bisect(every_start, start)] >= int(address, 16), name


def test_a_real_kernel_and_its_modules(arm_board, reader):
    # Files on an overlay are looked up by a module.
    arm_board.write("busy", "cd $(mktemp -d); mkdir low up work top; touch low/file\n"
                    "mount -t overlay -o lowerdir=low,upperdir=up,workdir=work overlay top\n"
                    "i=0; while [ $((i += 1)) -lt 1000 ]; do read line <top/file; done; true")
    arm_board.run("perch record -g -o own.data unshare -m sh busy && "
                  f"{QUICK_PERF_RECORD} -e cpu-clock:k -g unshare -m sh busy && "
                  "cat /proc/kallsyms >kallsyms")
    kallsyms = arm_board.get("kallsyms")
    listed = [line.split() for line in kallsyms.read_text().splitlines()]
    for options in (["-i", arm_board.get("own.data")],
                    ["-i", arm_board.get("perf.data"), "--kallsyms", kallsyms]):
        text = reader("script", "-F", "ip,sym,symoff,dso", *options).stdout
        frames = set(re.findall(r"\t *(\w+ \S+) \(\[(?:kernel|overlay)", text))
        # The 32-bit kernel's own unwinder now and then gives an address in its data.
        named = {frame for frame in frames if "[unknown]" not in frame}
        assert len(named) > max(50, 0.9 * len(frames)) and any(" ovl_" in f for f in named)
        check_against_kallsyms(named, listed)

    module = [row for row in listed if row[-1] == "[overlay]" and row[2].startswith("ovl_")
              and row[1] in "tT" and row[2] != "ovl_exit"]  # which is also cleanup_module
    start = int(re.search(r"overlay .* (0x\w+)", arm_board.read("/proc/modules"))[1], 16)
    identity = build_id(arm_board.sysroot / "lib/modules/overlay.ko")
    reader.load(capture(mapping_with_id("[overlay]", start, 0x40000, 0, identity, in_kernel=True)
                        + b"".join(kernel_sample(int(row[0], 16)) for row in module),
                        arm_board.arch))
    pairs = zip(reader.names("--sysroot", arm_board.sysroot), module, strict=True)
    verdicts = [name == row[2] for name, row in pairs if name != "[unknown]"]
    # Where an arm64 kernel put the cold code depends on its cores.
    assert all(verdicts) and len(verdicts) > max(100, len(module) - 5)


def test_a_rebuilt_module_is_refused_aloud(reader, tmp_path):
    binutil("aarch64", "gcc", "-r", "-Wl,--build-id", SOURCES / "naming.c", "-o",
            tmp_path / "snd-pcm.ko")
    result = reader.load(kernel_capture([MODULE], module_identity="cd" * 20))(
        "script", "-GF", "sym", "--symbols", ".")
    assert result.stdout.split() == ["[unknown]"] and "snd-pcm.ko for [snd_pcm]" in result.stderr


def test_kptr_restrict_gives_no_names_and_the_remedy(boards, reader):
    board = boards("a53")
    board.run("cd /proc/sys/kernel; before=$(cat kptr_restrict); echo 2 >kptr_restrict; cd -; "
              f"perch record {SYSTEM_CALLS}; echo $before >/proc/sys/kernel/kptr_restrict")
    board.get("perf.data", reader.path)
    entries = reader("report", "--format", "json").json()["entries"]
    in_kernel = [entry["symbol"] for entry in entries if entry["kernel"]]
    assert in_kernel and all("+0x" in symbol for symbol in in_kernel)
    for command in "info", "report":
        assert "kptr_restrict" in reader(command).stdout
