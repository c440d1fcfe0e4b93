"""Which name an address gets, and how the files that hold names are found or refused."""

import os
import shutil
import struct
from pathlib import Path

import made_capture as made
import made_go_table
import pytest
from elf_cases import (ARCHES, BOARD_PATH, Reader, binutil, build_id, capture, capture_of,
                       functions, install, mapping_with_id, tool)
from harness.programs import perch_binary
from harness.workloads import SOURCES
from manual import recipe

NAMES = ["exported", "hidden", "with_constants", "main"]
INLINED = ("inner", "outer", "hidden")


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def app(workload):
    return workload("naming", "aarch64")


def ends_of_functions(elf):
    spans = functions(elf)
    return [address for name in NAMES for address in (spans[name][0], spans[name][-2])]


EACH_TWICE = [name for name in NAMES for _ in range(2)]


def load_hidden(reader, elf, arch="aarch64", **options):
    return reader.load(capture_of(elf, functions(elf)["hidden"][::4], arch, **options))


def deepest(reader, *options):
    return tuple(frame.function for frame in max(reader.frames(*options), key=len))


def reasons(module):
    return {attempt["path"]: attempt["reason"] for attempt in module["tried"]}


def split(elf, binary, debug, arch="aarch64", link=True):
    """As distributions do."""
    for path in binary, debug:
        path.parent.mkdir(parents=True, exist_ok=True)
    binutil(arch, "objcopy", "--only-keep-debug", elf, debug)
    binutil(arch, "objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []),
            elf, binary)


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("flags", [
    "-pie", "-no-pie", "-Wl,-z,separate-code,-z,max-page-size=65536",
    "-fuse-ld=lld -pie", "-fuse-ld=lld -no-pie", "-fuse-ld=lld -Wl,-z,max-page-size=65536"])
def test_file_offsets_become_addresses(reader, workload, tmp_path, arch, flags):
    # A cross gcc looks for ld.lld only where -B says.
    lld_folder = os.path.dirname(os.path.realpath(shutil.which("ld.lld")))
    program = workload("naming", arch, f"{flags} -B{lld_folder}" if "lld" in flags else flags)
    reader.load(capture_of(program, ends_of_functions(program), arch))
    assert reader.names("--symbols", program.symbols) == EACH_TWICE
    split(program, tmp_path / "stripped", tmp_path / "alone/app.debug", arch)
    assert reader.names("--symbols", "alone") == EACH_TWICE


@pytest.mark.parametrize("arch, flags", [("armv7", "-mthumb"), ("armv7", "-marm"),
                                         ("aarch64", "-mcmodel=large -fno-pic -no-pie")])
def test_mapping_symbols_and_the_thumb_bit_name_nothing(reader, workload, arch, flags):
    program = workload("naming", arch, flags)
    assert "$d" in tool("readelf", "-sW", program)
    spans = functions(program)
    reader.load(capture_of(program, [a for name in NAMES for a in spans[name][::2]], arch))
    assert reader("script", "-GF", "sym,symoff", "--symbols", program.symbols).stdout.split() == [
        f"{name}+{offset:#x}" for name in NAMES for offset in range(0, len(spans[name]), 2)]


@pytest.mark.parametrize("arch", ARCHES)
def test_a_hidden_function_is_one_range_and_never_its_neighbour(reader, workload, arch):
    library = workload("naming", arch, "-shared -fPIC -fno-toplevel-reorder -funwind-tables")
    spans = functions(library)
    assert 0 < spans["hidden"][0] - spans["exported"][-1] <= 16
    reader.load(capture_of(library, [spans["exported"][-2], *spans["hidden"][::2]], arch))
    first, *rest = reader.names("--symbols", library.stripped)
    assert (first, set(rest)) == ("exported", {f"app+{spans['hidden'][0]:#x}"})


@pytest.mark.parametrize("arch", ["native", "aarch64"])
def test_hidden_variants_take_their_indirect_functions_name(reader, workload, arch):
    library = workload("naming", arch, "-shared -fPIC -DINDIRECT")
    spans = functions(library)
    reader.load(capture_of(library, [spans[name][2] for name in (
        "plain_variant", "wide_variant", "hidden")], arch))
    assert reader.names("--symbols", library.stripped) == [
        "indirect", "indirect", f"app+{spans['hidden'][0]:#x}"]


@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_32_bit_variants_end_where_their_code_does(reader, workload, mode):
    library = workload("naming", "armv7", f"-shared -fPIC -DINDIRECT {mode}")
    spans = functions(library)
    variants = [address for name in ("plain_variant", "wide_variant") for address in spans[name]]
    reader.load(capture_of(library, [*spans["hidden"], *variants], "armv7"))
    names = reader.names("--symbols", library.stripped)
    assert "indirect" not in names[:-len(variants)]
    assert set(names[-len(variants):]) == {"indirect" if mode == "-marm" else "[unknown]"}


def test_memcpy_in_a_stripped_32_bit_glibc(reader, tmp_path):
    """The static library has the same code, with its name and size."""
    shared, static = (binutil("armv7", "gcc", f"-print-file-name={name}").strip()
                      for name in ("libc.so.6", "libc.a"))
    tool("ar", "x", static, "memcpy_neon.o", cwd=tmp_path)
    binutil("armv7", "objcopy", "-O", "binary", "-j", ".text", tmp_path / "memcpy_neon.o",
            tmp_path / "code")
    code = (tmp_path / "code").read_bytes()
    start = Path(shared).read_bytes().index(code)
    end = start + code.rindex(bytes.fromhex("1eff2fe1")) + 4  # its last return
    reader.load(capture_of(shared, [start - 4, *range(start, end, 4), start + len(code)], "armv7"))
    before, *inside, after = reader.names("--symbols", shared)
    assert set(inside) == {"memcpy"} and before != "memcpy"
    assert after != "memcpy" or Path(shared).read_bytes()[start + len(code):][:4] == code[:4]


def test_without_unwind_tables_a_hidden_function_is_offsets(reader, workload):
    library = workload("naming", "armv7", "-shared -fPIC -fno-toplevel-reorder")
    hidden = functions(library)["hidden"]
    reader.load(capture_of(library, [hidden[0], hidden[4]], "armv7"))
    entries = reader("report", "--format", "json", "--symbols", library.stripped).json()["entries"]
    assert {entry["symbol"] for entry in entries} == {f"app+{hidden[0]:#x}", f"app+{hidden[4]:#x}"}


@pytest.mark.parametrize("arch", ARCHES)
def test_plt_stubs_are_named_as_objdump_names_them(reader, workload, arch):
    program = workload("naming", arch)
    stubs = {int(line.split()[0], 16): line.split()[1][1:-2]
             for line in binutil(arch, "objdump", "-d", program).splitlines()
             if line.endswith("@plt>:")}
    assert "rand@plt" in stubs.values()
    reader.load(capture_of(program, stubs, arch))
    assert reader.names("--symbols", program.stripped) == list(stubs.values())


@pytest.mark.parametrize("place", [
    "usr/bin/.debug/app", "usr/bin/app.debug", "usr/lib/debug/usr/bin/app.debug",
    "usr/lib/debug/.build-id/{id2}/{id}.debug"])
def test_debug_files_in_a_sysroot(reader, app, tmp_path, place):
    identity = build_id(app)
    debug = tmp_path / "root" / place.format(id2=identity[:2], id=identity[2:])
    split(app, tmp_path / "root/usr/bin/app", debug, link=".build-id" not in place)
    assert deepest(load_hidden(reader, app), "--sysroot", "root") == INLINED
    module = reader.module("--symfs", tmp_path / "root")
    assert (module["file"], module["debug_file"], module["build_id"], module["share"]) == (
        str(tmp_path / "root/usr/bin/app"), str(debug), identity, 1)


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
@pytest.mark.parametrize("options", [
    ["--sysroot", "rootfs", "--symbols", "rootfs-dbg"], ["--symbols", "."]])
def test_yoctos_stripped_root_and_debug_root(reader, workload, tmp_path, flags, options):
    program = workload("naming", "aarch64", flags)
    split(program, tmp_path / "rootfs/usr/bin/app", tmp_path / "rootfs-dbg/usr/bin/.debug/app")
    load_hidden(reader, program)
    if flags and "--sysroot" not in options:
        assert set(reader.names(*options)) == {"[unknown]"}
        assert "no build-id to check" in reader("info", *options).stdout
    else:
        assert deepest(reader, *options) == INLINED
        assert reader.module(*options)["unverified"] == bool(flags)


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_the_manuals_lines_for_yocto_and_buildroot(reader, workload, tmp_path, flags):
    program = workload("naming", "aarch64", flags)
    split(program, tmp_path / "rootfs/usr/bin/app", tmp_path / "rootfs-dbg/usr/bin/.debug/app")
    install(program.stripped, tmp_path / "output/target/usr/bin/app")
    install(program, tmp_path / "output/build/app-1.0/app")
    (tmp_path / "output/staging").mkdir()
    load_hidden(reader, program)
    for line in recipe("yocto") + recipe("buildroot"):
        assert "[.] hidden" in reader(*line.removeprefix("perch-host ").split()).stdout


def test_the_debug_root_alone_serves_as_a_sysroot(reader, app, tmp_path):
    split(app, tmp_path / "rootfs/usr/bin/app", tmp_path / "rootfs-dbg/usr/bin/.debug/app")
    assert deepest(load_hidden(reader, app), "--sysroot", "rootfs-dbg") == INLINED


def test_a_debug_link_to_another_build_is_refused(reader, workload, tmp_path):
    program, other = (workload("naming", "aarch64", f"-Wl,--build-id=none {level}")
                      for level in ("", "-O1"))
    debug = tmp_path / "root/usr/bin/.debug/app"
    split(program, tmp_path / "root/usr/bin/app", debug)
    split(other, tmp_path / "other", debug)
    assert "hidden" not in load_hidden(reader, program).names("--sysroot", "root")
    assert "another build" in reasons(reader.module("--sysroot", "root"))["root/usr/bin/.debug/app"]


def test_the_richest_match_wins_in_any_order(reader, app, tmp_path):
    install(app.stripped, tmp_path / "a/bare")
    binutil("aarch64", "strip", "--strip-debug", install(app, tmp_path / "b/names"))
    install(app, tmp_path / "c/deep/down/renamed")
    load_hidden(reader, app)
    for order in "abc", "cba", "bca":
        assert deepest(reader, *(f"--symbols={tree}" for tree in order)) == INLINED
    assert deepest(reader, "--symbols", "a", "--symbols", "b") == ("hidden",)
    assert deepest(reader, "--symbols", "c", "--no-inline") == ("hidden",)


@pytest.mark.parametrize("place", [
    ".cache/debuginfod_client/{id2}{id}/debuginfo", ".debuginfod_client_cache/{id2}{id}/debuginfo",
    ".cache/debuginfod_client/{id2}{id}/executable", ".debug/.build-id/{id2}/{id}/elf"])
def test_caches_are_read_and_never_written(reader, app, place):
    identity = build_id(app)
    install(app, reader.home / place.format(id2=identity[:2], id=identity[2:]))
    before = {path: path.stat().st_mtime_ns for path in reader.home.rglob("*")}
    assert deepest(load_hidden(reader, app)) == INLINED
    assert {path: path.stat().st_mtime_ns for path in reader.home.rglob("*")} == before


def test_perfs_own_cache_names_a_program_that_is_gone(reader, workload, perf, tmp_path):
    program = install(workload("naming"), tmp_path / "app")
    perf("buildid-cache", "--add", program, env={"HOME": reader.home})
    load_hidden(reader, program, "native", path=program)
    program.unlink()
    assert deepest(reader) == INLINED


@pytest.mark.parametrize("option", ["--sysroot", "--symbols"])
def test_a_rebuilt_binary_is_refused_aloud(reader, app, workload, tmp_path, option):
    rebuilt = install(workload("naming", "aarch64", "-DSEED=65"), tmp_path / "root/usr/bin/app")
    result = load_hidden(reader, app)("report", "--stdio", option, "root")
    cause = f"its build-id is {build_id(rebuilt)}, not {build_id(app)}"
    assert "hidden" not in result.stdout and cause in result.stderr
    assert f"refused  root/usr/bin/app: {cause}" in reader("info", option, "root").stdout


def test_a_stripped_match_does_not_hide_that_the_names_are_of_another_build(
        reader, app, workload, tmp_path):
    install(app.stripped, tmp_path / "root/usr/bin/app")
    install(workload("naming", "aarch64", "-DSEED=65"), tmp_path / "build/app")
    result = load_hidden(reader, app)("report", "--sysroot", "root", "--symbols", "build")
    assert "not using build/app for app: its build-id is" in result.stderr
    assert "Its file is stripped" in result.stdout


def test_without_any_identity_the_sysroots_file_vouches_for_its_twin(reader, workload, tmp_path):
    """A Buildroot program, recorded by perf."""
    program = workload("naming", "aarch64", "-Wl,--build-id=none")
    install(program.stripped, tmp_path / "target/usr/bin/app")
    install(program, tmp_path / "staging/app")
    alone = load_hidden(reader, program)("report", "--symbols", "staging")
    assert "hidden" not in alone.stdout and "--sysroot DIR is taken on trust" in alone.stderr
    assert deepest(reader, "--sysroot", "target", "--symbols", "staging") == INLINED


@pytest.mark.parametrize("option, remedy", [("--vmlinux", "zImage"), ("--symbols", "Unpack")])
def test_a_named_file_that_is_no_elf_file_is_an_error(reader, app, tmp_path, option, remedy):
    (tmp_path / "packed").write_bytes(b"\x1f\x8b" + bytes(200))
    refusal = load_hidden(reader, app)("report", option, "packed", status=1).stderr
    assert "not an ELF file" in refusal and remedy in refusal


@pytest.mark.parametrize("identity", ["ab" * 20, ""])
def test_this_machines_library_never_names_a_boards(reader, identity):
    libc = os.path.realpath(tool("gcc", "-print-file-name=libc.so.6").strip())
    reader.load(capture_of(libc, [0x40000, 0x80000], path=libc, identity=identity))
    assert reader.names() == ["[unknown]"] * 2
    assert "build-id" in reasons(reader.module(name="libc.so.6"))[libc]


def test_info_leaves_out_data_and_does_not_warn_of_idle_modules(reader, app, tmp_path):
    install(app, tmp_path / "root/lib/idle.so")
    font = bytearray(made.mapping("/font", 0x30000, 0x1000))
    font[5] |= 0x20  # PERF_RECORD_MISC_MMAP_DATA
    reader.load(capture(mapping_with_id("/lib/idle.so", 0x10000, 0x1000, 0, "ab" * 20) + font))
    result = reader("info", "--format", "json", "--sysroot", "root")
    idle, = result.json()["modules"]
    assert "its build-id is" in reasons(idle)["root/lib/idle.so"] and not result.stderr


def test_info_lists_each_place_that_was_tried(reader, app, tmp_path):
    (tmp_path / "root").mkdir()
    brief = load_hidden(reader, app)("info", "--sysroot", "root").stdout
    text = reader("info", "-v", "--sysroot", "root").stdout
    assert f"from {text.count(' missing ')} places that -v lists" in brief
    assert brief.count(" missing ") == 1 and "--symbols DIR" in brief
    for path in "usr/bin/app", "usr/bin/.debug/app", f"usr/lib/debug/.build-id/{build_id(app)[:2]}":
        assert f"missing  root/{path}" in text
    assert "--symbols DIR" in text


@pytest.mark.parametrize("option", ["--sysroot", "--symbols", "--kallsyms", "--vmlinux"])
def test_a_misspelt_path_is_an_error(reader, app, option):
    assert "nowhere" in load_hidden(reader, app)("report", option, "nowhere", status=1).stderr


def test_perfs_meaning_of_symbols_gets_the_remedy(reader, app):
    assert "-S main" in load_hidden(reader, app)("report", "--symbols", "main", status=1).stderr


def test_absolute_links_stay_inside_the_sysroot(reader, app, tmp_path):
    install(app, tmp_path / "root/opt/v2/app-2")
    (tmp_path / "root/opt/v2/app").symlink_to("/opt/../../../opt/v2/app-2")
    (tmp_path / "root/usr").mkdir()
    (tmp_path / "root/usr/bin").symlink_to("/opt/v2")
    assert deepest(load_hidden(reader, app), "--sysroot", "root") == INLINED


@pytest.mark.parametrize("way", ["absolute", "relative", "folder", "dots", "loop"])
def test_nothing_leads_out_of_the_sysroot(reader, app, tmp_path, way):
    outside = install(app, tmp_path / "outside/app")
    (tmp_path / "root/usr").mkdir(parents=True)
    if way == "folder":
        (tmp_path / "root/usr/bin").symlink_to(outside.parent)
    else:
        (tmp_path / "root/usr/bin").mkdir()
        (tmp_path / "root/usr/bin/app").symlink_to(
            {"absolute": outside, "relative": "../../../outside/app"}.get(way, "app"))
    load_hidden(reader, app, path="/usr/../../outside/app" if way == "dots" else BOARD_PATH)
    assert set(reader.names("--sysroot", "root")) == {"[unknown]"}


def test_a_fifo_is_never_opened(reader, app, tmp_path):
    for path in "root/usr/bin/app", "root/usr/bin/.debug/app", "root/tmp/perf-10.map", "app":
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(tmp_path / path)
    options = "--sysroot", "root", "--symbols", "root"
    assert set(load_hidden(reader, app).names(*options)) == {"[unknown]"}
    assert reasons(reader.module(*options))["root/usr/bin/app"] == "not an ordinary file"
    load_hidden(reader, app, path=tmp_path / "app")
    assert reasons(reader.module())[str(tmp_path / "app")] == "not an ordinary file"
    reader.load(capture(made.mapping("//anon", 0x1000, 0x1000) + made.sample(0x1000)))
    assert reasons(reader.module(*options, name="[JIT] tid 10"))[
        "root/tmp/perf-10.map"] == "not an ordinary file"


@pytest.mark.parametrize("path", ["/dev/null", "/proc/self/status"])
def test_a_device_or_a_kernels_file_is_never_opened(reader, app, path):
    module = load_hidden(reader, app, path=path).module(name=os.path.basename(path))
    assert reasons(module)[path] == "not an ordinary file"


@pytest.mark.parametrize("flags", ["-gz", "-gz=zlib-gnu", "-Wl,--compress-debug-sections=zstd",
                                   "-gdwarf64", "-gdwarf-3", "-flto", "-fdebug-types-section"])
def test_other_forms_of_dwarf(reader, workload, flags):
    program = workload("naming", "aarch64", flags)
    frames = max(load_hidden(reader, program).frames("--symbols", program.symbols), key=len)
    source = SOURCES / "naming.c"
    lines = source.read_text().splitlines()
    assert [(f.function, f.file, lines[f.line - 1].strip()) for f in frames] == [
        ("inner", str(source), "return values[index] * SEED;"),
        ("outer", str(source), "sum += inner(values, i);"),
        ("hidden", str(source), "return outer(values, count) ^ rand();")]


def build_split(folder, version):
    folder.mkdir()
    binutil("aarch64", "gcc", "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c",
            SOURCES / "naming.c", cwd=folder)
    binutil("aarch64", "gcc", "naming.o", "-Wl,--build-id", "-o", "app", cwd=folder)
    return folder / "app"


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_is_read_or_asked_for(reader, tmp_path, version):
    program = build_split(tmp_path / "build", version)
    assert deepest(load_hidden(reader, program), "--symbols", "build") == INLINED
    (tmp_path / "build/naming.dwo").unlink()
    samples = reader.frames("--symbols", "build")
    assert samples and all(len(frames) == 1 and frames[0].line for frames in samples)
    assert "naming.dwo" in reader.module("--symbols", "build")["remarks"][0]


def test_a_package_of_split_dwarf(reader, tmp_path):
    program = build_split(tmp_path / "build", 4)
    tool("llvm-dwp", "naming.dwo", "-o", "app.dwp", cwd=program.parent)
    (tmp_path / "build/naming.dwo").unlink()
    assert deepest(load_hidden(reader, program), "--symbols", "build") == INLINED


@pytest.mark.parametrize("name", ["naming.dwo", "app.dwp"])
@pytest.mark.parametrize("kind", ["fifo", "link"])
def test_split_dwarf_obeys_the_same_rules(reader, tmp_path, name, kind):
    program = build_split(tmp_path / "build", 4)
    tool("llvm-dwp", "naming.dwo", "-o", "app.dwp", cwd=program.parent)
    beside = install(program, tmp_path / "root/usr/bin/app").with_name(name)
    outside = program.parent.rename(tmp_path / "outside")
    if kind == "fifo":
        os.mkfifo(beside)
    else:
        beside.symlink_to(outside / name)
    assert deepest(load_hidden(reader, outside / "app"), "--sysroot", "root") == ("hidden",)


@pytest.mark.parametrize("link", ["/usr/lib/debug/.dwz/common", "../lib/debug/.dwz/common"])
def test_dwarf_that_dwz_shares(reader, app, workload, tmp_path, link):
    program = install(app, tmp_path / "root/usr/bin/app")
    twin = install(workload("naming", "aarch64", "-DSEED=65"), tmp_path / "twin")
    common = tmp_path / "root/opt/common"
    common.parent.mkdir()
    tool("dwz", "-m", common, "-M", link, program, twin)
    (tmp_path / "root/usr/lib/debug").mkdir(parents=True)
    (tmp_path / "root/usr/lib/debug/.dwz").symlink_to("/opt")
    load_hidden(reader, app)
    assert deepest(reader, "--sysroot", "root") == deepest(reader, "--symbols", "root") == INLINED
    common.unlink()
    assert deepest(reader, "--sysroot", "root") == ("[inlined]", "[inlined]", "hidden")
    assert link in reader.module("--sysroot", "root")["remarks"][0]


def test_names_that_only_gnu_debugdata_has(reader, app, tmp_path):
    binutil("aarch64", "objcopy", "--only-keep-debug", app, tmp_path / "mini")
    binutil("aarch64", "objcopy", "-S", "--keep-symbol=hidden", tmp_path / "mini")
    tool("xz", tmp_path / "mini")
    binutil("aarch64", "objcopy", "--add-section", f".gnu_debugdata={tmp_path}/mini.xz",
            app.stripped, tmp_path / "app")
    assert set(load_hidden(reader, app).names("--symbols", "app")) == {"hidden"}
    assert "perch-host reads" in Reader(tmp_path, perch_binary()).module("--symbols", "app")[
        "remarks"][0]


def test_a_library_without_section_headers_keeps_its_exported_names(reader, workload, tmp_path):
    library = workload("naming", "aarch64", "-shared -fPIC")
    tool("llvm-objcopy", "--strip-sections", library, tmp_path / "app")
    reader.load(capture_of(library, [functions(library)["exported"][0]], "aarch64"))
    assert reader.names("--symbols", "app") == ["exported"]


def section_span(elf, name):
    row = next(line for line in tool("readelf", "-SW", elf).splitlines() if f" {name} " in line)
    offset, size = (int(word, 16) for word in row.split(name)[1].split()[2:4])
    return offset, size


@pytest.mark.parametrize("filling", [b"\xff", b"\x01", b"\0"])
@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line", ".debug_str",
                                     ".debug_rnglists", ".symtab", ".strtab", ".shstrtab", "cut"])
def test_damage_costs_only_that_module(reader, app, workload, tmp_path, section, filling):
    contents = bytearray(app.path.read_bytes())
    if section == "cut":
        del contents[{b"\xff": 40, b"\x01": 1000, b"\0": -100}[filling]:]
    else:
        offset, size = section_span(app, section)
        contents[offset:offset + size] = filling * size
    library = install(workload("naming", "aarch64", "-shared -fPIC"), tmp_path / "root/lib/good")
    (tmp_path / "root/app").write_bytes(contents)
    reader.load(capture(
        mapping_with_id("/app", 0x10000, 0x1000, 0, build_id(app))
        + mapping_with_id("/lib/good", 0x20000, 0x1000, 0, build_id(library))
        + made.sample(0x10000 + functions(app)["hidden"][16])
        + made.sample(0x20000 + functions(library)["exported"][0])))
    report = reader("report", "--format=json", "--no-children", "--sysroot", "root").json()
    names = {entry["dso"]: entry["symbol"] for entry in report["entries"]}
    assert names["good"] == "exported"
    assert names["app"] == "hidden" or names["app"].startswith("app+0x") and "debug" not in section
    if section in (".debug_info", ".debug_abbrev", ".debug_line"):
        assert "DWARF" in reader.module("--sysroot", "root")["remarks"][0]


def test_cpp_and_rust_names_are_demangled(reader, tmp_path):
    names = {
        "_ZN4shop5StockIiElsEi": "shop::Stock<int>::operator<<",
        "_ZN3app4shop5total17h0123456789abcdefE": "app::shop::total",
        "_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE":
            "<alloc::string::String as core::fmt::Display>::fmt",
        "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
        "_ZN4shop4sellEv.cold": "shop::sell",
        "_Znot_mangled": "_Znot_mangled",
    }
    (tmp_path / "app.s").write_text("".join(
        f'.type "{name}", %function\n"{name}": nop\n.size "{name}", 4\n' for name in names))
    binutil("aarch64", "gcc", "-nostdlib", "-shared", "-Wl,--build-id", "app.s", "-o", "app",
            cwd=tmp_path)
    spans = functions(tmp_path / "app")
    reader.load(capture_of(tmp_path / "app", [spans[name][0] for name in names], "aarch64"))
    for program in reader, Reader(tmp_path, perch_binary()):
        assert program.names("--symbols", "app") == list(names.values())


@pytest.mark.parametrize("option, place", [("--sysroot", "tmp"), ("--symbols", "")])
@pytest.mark.parametrize("text", [
    "1000 10 old\n1000 20 LazyCompile:*f a.js:1\n1020 8 g@v2\n",
    "\ufeff0x1000 0x20 LazyCompile:*f a.js:1 \r\n\r\nnoise\r\n1020\t8\tg@v2"])
def test_a_jit_map(reader, tmp_path, option, place, text):
    (tmp_path / "root/tmp").mkdir(parents=True)
    (tmp_path / "root" / place / "perf-10.map").write_text(text)
    reader.load(capture(made.mapping("//anon", 0x1000, 0x1000)
                        + b"".join(made.sample(ip) for ip in (0x1000, 0x101e, 0x1020, 0x1028))))
    assert reader.names(option, "root") == ["LazyCompile:*f a.js:1"] * 2 + ["g@v2", "[unknown]"]


def test_only_a_go_program_on_disk_names_source_files(reader, tmp_path):
    """A capture that could name a source file could have `check report` quote any file."""
    image = made_go_table.elf_file(20)
    module = made.note(5, struct.pack("<IIQQI", 1, 1, 0, 0, 0) + b"/no/app\0")
    carried = made.note(6, struct.pack("<3I", 1, len(image), 0) + image)
    sample = (made.mapping("/no/app", made_go_table.BASE, 0x1000)
              + made.sample(made_go_table.TEXT + 32))
    (tmp_path / "root/no").mkdir(parents=True)
    (tmp_path / "root/no/app").write_bytes(image)
    for notes, options in (module, ["--sysroot", "root"]), (module + carried, []):
        reader.load(made.pipe_layout(notes + sample))
        shown = reader("report", "--sort", "symbol,srcline", *options).stdout
        assert "main." in shown and ("a.go" in shown) == bool(options)


def test_a_boards_names_travel_with_the_capture(boards, workload, reader):
    board = boards("a53")
    board.put(workload("made_at_run_time", "aarch64"))
    board.put(workload("touch_lines", "aarch64"))
    board.run("perch record sh -c './made_at_run_time; ./touch_lines 4096 2000'")
    board.get("perf.data", reader.path)
    entries = reader("report", "--format", "json").json()["entries"]
    assert [entry["symbol"] for entry in entries[:2]] == ["JS:*countDown app.js:3", "read_lines"]
