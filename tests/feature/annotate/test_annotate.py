"""annotate, against objdump and addr2line, and against samples whose places are known."""

import gzip
import os
import re
import shutil
import subprocess
from functools import cache

import made_capture as made
import pytest
import scene
from harness.workloads import SOURCES, TOOL_PREFIXES, build_workload
from objdump_peer import Binary

SOURCE = SOURCES / "annotated.c"
ON_X86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it needs gcc for x86-64")
SETS = {"a64": ("aarch64", ""), "a32": ("armv7", "-marm"), "thumb": ("armv7", "-mthumb"),
        "x86-64": ("native", "")}
each_set = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[ON_X86] * (name == "x86-64")) for name in SETS])


def built(name="a64", flags="", source="annotated", **options):
    arch, mode = SETS[name]
    return Binary(build_workload(source, arch, f"{mode} {flags}", **options).path, arch)


def annotate(perch_host, binary, samples, *arguments, root=None, **options):
    (perch_host.folder / "perf.data").write_bytes(binary.capture(samples))
    return perch_host("annotate", "--sysroot", root or binary.path.parent, *arguments, **options)


def functions(perch_host, binary, names=None, *arguments, **options):
    """With a sample at the start of each."""
    starts = {binary.functions[name][0] for name in names or binary.functions}
    return annotate(perch_host, binary, map(binary.sample, starts), "--format", "json",
                    "--percent-limit", 0, *arguments, **options).json()["functions"]


def stripped_copy(binary, folder, *options):
    folder.mkdir()
    binary.tool("objcopy", *options, folder / binary.path.name)
    return folder


def line_of(marker):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if marker in line)


# Two spellings of one instruction. Both sides are brought to the second.
ARM_ALIASES = [
    (r"\.[nw]$", ""), (r"hs$", "cs"), (r"lo$", "cc"), (r"^(ldm|stm)ia", r"\1"), (r"^pop", "ldm"),
    (r"^push", "stmdb"), (r"^neg", "rsb"), (r"^(lsl|lsr|asr|ror)", "mov"), (r"^adr$", "add"),
    (r"^nop$", "mov"), (r"^(st|ld)fp$", r"\1cl")]
X86_PREFIXES = r"^((cs|data16|addr32|lock|repz?|notrack) +)*"
REGISTERS = {"aarch64": r"\b(?:[xwvqdsbhzp]\d+|sp)\b", "native": r"%(?![cde]s:|st\b)\w+"}


def is_same_instruction(arch, ours, theirs):
    peer_operands = re.sub(r"\w+ <.*", "", theirs.operands) if theirs.target else theirs.operands
    return spell_the_same(arch, f"{ours['mnemonic']} {ours['operands']}",
                          f"{theirs.mnemonic} {peer_operands}")


@cache
def arm_spelling(mnemonic):
    for pattern, replacement in ARM_ALIASES:
        mnemonic = re.sub(pattern, replacement, mnemonic)
    return mnemonic


@cache
def spell_the_same(arch, mine, peer):
    if arch == "native":
        mine, peer = (re.sub(X86_PREFIXES, "", text) for text in (mine, peer))
        if peer.split() == ["xchg", "%ax,%ax"]:
            return mine.startswith("nop")
    name, peer_name = mine.split()[0], peer.split()[0]
    if arch == "native":
        name = {"wait": "fwait", "fucompi": "fucomip", "fcompi": "fcomip"}.get(name, name)
        name = peer_name if name[:-1] == peer_name else name
    elif mine.endswith("[sp, #-4]!") and peer_name == "push":
        return True
    else:
        name, peer_name = arm_spelling(name), arm_spelling(peer_name)
    if arch == "armv7":
        # Aliases and ranges spell lists of registers in too many ways.
        return name == peer_name
    return (name, re.findall(REGISTERS[arch], mine)) == (peer_name,
                                                         re.findall(REGISTERS[arch], peer))


def branch_targets(binary, instruction):
    """Every address that what perch shows could mean."""
    if instruction["jump"]:
        return {int(instruction["jump"], 16)}
    if not instruction["target"]:
        return {int(instruction["operands"].split()[-1], 16)}
    name, _, offset = instruction["target"].partition("+")
    return {address + int(offset or "0", 16) for address in binary.addresses.get(name, ())}


def assert_agrees_with_objdump(binary, shown):
    peer = binary.instructions()
    for function in shown:
        addresses = [int(row["address"], 16) for row in function["instructions"]]
        assert addresses == [a for a in range(addresses[0], addresses[-1] + 1) if a in peer]
        for address, ours in zip(addresses, function["instructions"]):
            theirs = peer[address]
            context = function["symbol"], ours, theirs
            assert ours["data"] == (theirs.mnemonic in (".word", ".short", ".byte")), context
            assert is_same_instruction(binary.arch, ours, theirs), context
            if ours["data"]:
                assert ours["operands"] == theirs.operands, context
            elif "@plt>" in theirs.operands and "*ABS*" not in theirs.operands:
                assert f"<{ours['target']}>" in theirs.operands, context
            elif theirs.target and not re.match("adr|ldr|prfm", theirs.mnemonic) and not (
                    ours["target"] or "").endswith("@plt"):
                assert theirs.target in branch_targets(binary, ours), context


@each_set
def test_code_is_what_objdump_shows(name, perch_host):
    binary = built(name)
    shown = functions(perch_host, binary, ["main", "choose", "process_data"])
    assert_agrees_with_objdump(binary, shown)
    choose = next(f for f in shown if f["symbol"] == "choose")["instructions"]
    assert {row["target"] for row in choose} == {None, "memset@plt", "process_data", "choose"}
    assert any(row["jump"] for row in choose)
    assert any(row["data"] for row in choose) == (binary.arch == "armv7")


@pytest.mark.parametrize("name", ["a64", "thumb", pytest.param("x86-64", marks=ON_X86)])
def test_all_of_a_static_glibc_is_what_objdump_shows(name, perch_host):
    """It has NEON, SVE, AVX-512, A32 amid Thumb, and much that was written by hand."""
    binary = built(name, static=True)
    shown = functions(perch_host, binary)
    assert len(shown) > 700
    assert_agrees_with_objdump(binary, shown)


@each_set
def test_lines_are_those_of_addr2line(name, perch_host):
    binary = built(name)
    rows = [row for function in functions(perch_host, binary, ["choose", "process_data"])
            for row in function["instructions"] if not row["data"]]
    peer = subprocess.run([TOOL_PREFIXES[binary.arch] + "addr2line", "-e", binary.path,
                           *(row["address"] for row in rows)],
                          capture_output=True, text=True).stdout
    assert [f"{row['file']}:{row['line']}" for row in rows] == re.findall(r"(?m)^\S+", peer)
    assert {row["line"] for row in rows if row["inlined_function"] == "scramble"} == {
        line_of("inlined line")}


@pytest.mark.parametrize("name", ["a32", "thumb"])
@pytest.mark.parametrize("removal", [["-w", "-N", "$*"], ["--strip-all"]], ids=["marks", "all"])
def test_constants_are_found_without_mapping_symbols(name, removal, perch_host, tmp_path):
    binary = built(name, "-rdynamic")
    root = stripped_copy(binary, tmp_path / "root", "--strip-debug", *removal)
    assert "$d" not in Binary(root / "annotated", "armv7").tool("readelf", "-s")
    bare, = functions(perch_host, binary, ["choose"], root=root)
    marked, = functions(perch_host, binary, ["choose"])

    def code(function):
        return [(row["address"], row["mnemonic"], row["operands"])
                for row in function["instructions"]]

    assert code(bare) == code(marked)
    assert "no mapping symbols" in bare["remark"] and "no source lines" in bare["remark"]


@pytest.mark.parametrize("name", ["a32", "thumb"])
def test_a_guessed_instruction_set_is_right_and_owned_up_to(name, perch_host, tmp_path):
    binary = built(name, "-funwind-tables")
    root = stripped_copy(binary, tmp_path / "root", "--strip-all")
    bare, = functions(perch_host, binary, ["main"], root=root)
    peer = binary.instructions()
    assert "is a guess" in bare["remark"]
    assert all(is_same_instruction("armv7", row, peer[int(row["address"], 16)])
               for row in bare["instructions"][:20])


@pytest.mark.parametrize("name, flags, lines, expected", [
    pytest.param("x86-64", "", ["{vex} vpdpbusd 0x12345(%rax,%rbx,4), %ymm1, %ymm2",
                                "vcmpph $1, 64(%rdi), %zmm1, %k1", "addq $1, %rax"],
                 [".inst", ".inst", "addq"], marks=ON_X86),
    ("a64", "", [".inst 0xffffffff", "add x0, x0, 1"], [".inst", "add"]),
    ("thumb", "", [".inst.w 0xffffffff", "adds r0, r0, 1"], [".inst.w", "adds"]),
    ("thumb", "-march=armv8-a+crc+simd", ["lda r0, [r1]", "crc32b r0, r0, r1"], ["lda", "crc32b"]),
    ("a32", "-march=armv8-a+simd", ["vrintz.f64 d0, d1", "stl r0, [r1]"], ["vrintz.f64", "stl"]),
])
def test_new_instructions_derail_nothing(name, flags, lines, expected, perch_host, tmp_path):
    source = tmp_path / "new.c"
    text = "\\n".join(lines)
    source.write_text(f'void new(void) {{ __asm__("{text}"); }}')
    function, = functions(perch_host, built(name, f"-shared {flags}", source), ["new"])
    assert [row["mnemonic"] for row in function["instructions"]][:len(lines)] == expected
    assert ("does not know" in function["remark"]) == expected[0].startswith(".inst")


@ON_X86
def test_a_call_through_the_got_is_named(perch_host):
    choose, = functions(perch_host, built("x86-64", "-fno-plt"), ["choose"])
    call, = (row for row in choose["instructions"] if row["target"] == "memset")
    assert call["operands"].startswith("*")


def kernel_module(name="a64"):
    return built(name, "-c -fno-pic -fno-reorder-functions", output="demo.ko")


def choose_in_kernel_module(perch_host, binary, path, **options):
    base = 0xbf000000
    records = (made.mapping(path, base, 0x4000, pid=-1),
               made.sample(base + binary.functions["choose"][0]))
    in_kernel = [record[:4] + bytes([made.KERNEL]) + record[5:] for record in records]
    in_kernel[1] = in_kernel[1].replace(made.CONTEXT_USER.to_bytes(8, "little"),
                                        (2**64 - 128).to_bytes(8, "little"))
    choose, = annotate(perch_host, binary, in_kernel, "--format", "json",
                       **options).json()["functions"]
    return choose


@pytest.mark.parametrize("name", ["a64", "thumb", pytest.param("x86-64", marks=ON_X86)])
def test_a_kernel_module_s_calls_are_named_by_its_relocations(name, perch_host):
    choose = choose_in_kernel_module(perch_host, kernel_module(name), "/demo.ko")
    assert {row["target"] for row in choose["instructions"]} == {
        None, "memset", "process_data", "choose"}
    assert "patches its code" in choose["remark"]


def test_a_compressed_kernel_module_has_its_source(perch_host, tmp_path):
    binary = kernel_module()
    (tmp_path / "demo.ko.gz").write_bytes(gzip.compress(binary.path.read_bytes()))
    line, = choose_in_kernel_module(perch_host, binary, "/demo.ko.gz", root=tmp_path)["lines"]
    assert line["text"] == SOURCE.read_text().splitlines()[line["line"] - 1] != ""


@pytest.fixture(scope="module")
def weighed():
    """process_data has 80% of the weight, and of that 75% is on the inlined multiplication."""
    binary = built()
    start, size = binary.functions["process_data"]
    code = {address: row.mnemonic for address, row in binary.instructions().items()
            if start <= address < start + size}
    shift, load = (next(a for a in code if code[a] == wanted) for wanted in ("eor", "ldr"))
    return binary, [binary.sample(shift, "main", period=600), binary.sample("choose", period=200),
                    *[binary.sample(load, period=100, tid=11)] * 2]


def test_shares_weigh_samples_by_their_periods(weighed, perch_host):
    result = annotate(perch_host, *weighed, "process_data", "--format", "json")
    function, = result.json()["functions"]
    assert (function["share"], function["samples"]) == (0.8, 3)
    assert {row["mnemonic"]: row["share"] for row in function["instructions"]
            if row["samples"]} == {"eor": 0.75, "ldr": 0.25}
    assert [(line["line"], line["share"]) for line in function["lines"]] == [
        (line_of("inlined line"), 0.75), (line_of("hot line"), 0.25)]


def test_text_puts_source_between_instructions(weighed, perch_host):
    text = annotate(perch_host, *weighed, "process_data", env={"LC_ALL": "C"}).stdout
    assert text.startswith("process_data in annotated: 80.00% of cpu-clock, 3 samples\n")
    assert re.search(rf"\n 75\.00% +\|+ +annotated\.c:{line_of('inlined line')}  return .*"
                     r"\(inlined scramble\)\n +75\.00% \|+ +\w+  eor ", text)
    assert text.isascii() and "\033" not in text
    assert text == perch_host("annotate", "--stdio", "--symbol=process_data", "--sysroot",
                              weighed[0].path.parent, env={"LC_ALL": "C"}).stdout


@each_set
def test_each_arrow_leads_to_where_its_jump_lands(name, perch_host):
    binary = built(name)
    text = annotate(perch_host, binary, [binary.sample("choose")], "--addresses",
                    env={"LC_ALL": "C.UTF-8"}).stdout
    rows = text[text.index("Address  Code"):].splitlines()
    followed = 0
    for number, row in enumerate(rows):
        if not (jump := re.search(r"[─>] +\w+  (?:j|b|cb|tb)\S* +(?:.*, )?([0-9a-f]+)$", row)):
            continue
        landing = next(n for n, other in enumerate(rows) if re.search(rf"> +{jump[1]}  ", other))
        first, last = sorted((number, landing))
        assert any(rows[first][x] in "┌├┬" and rows[last][x] in "└├┴"
                   and all(other[x] in "│├" for other in rows[first + 1:last])
                   for x in range(16, jump.start() + 1)), row
        followed += 1
    assert followed >= 2


def test_without_a_symbol_the_hottest_are_shown(weighed, perch_host):
    def titles(*arguments):
        return re.findall(r"(?m)^(\w+) in annotated: (\S+)",
                          annotate(perch_host, *weighed, *arguments).stdout)

    assert titles() == [("process_data", "80.00%"), ("choose", "20.00%")]
    assert titles("--percent-limit", 50) == [("process_data", "80.00%")]
    assert titles("--tid", 11) == [("process_data", "20.00%")]
    assert titles("scramble") == [("process_data", "80.00%")]
    assert titles("main") == [("main", "0.00%")]


def test_cpp_names_need_no_class(perch_host, tmp_path):
    source = tmp_path / "engine.cpp"
    source.write_text("struct Engine { int run(int); int run(long); int rerun(); };\n"
                      "int Engine::run(int n) { return n * 3; }\n"
                      "int Engine::run(long n) { return n * 5; }\n"
                      "int Engine::rerun() { return 7; }\n")
    binary = built("a64", "-shared", source)
    for name, count in ("run", 2), ("Engine::run", 2), ("_ZN6Engine3runEl", 1):
        assert [f["symbol"] for f in functions(perch_host, binary, None, name)] == [
            "Engine::run"] * count


@pytest.mark.parametrize("arguments, status, words", [
    (["proces_data"], 1, ["in a function called 'proces_data'", "mean process_data"]),
    (["a", "b"], 2, ["one symbol"]),
    (["--source-map", "src"], 2, ["OLD=NEW"]),
    (["--percent-limit", 101], 2, ["0 to 100"]),
    (["-e", "cycles"], 1, ["no event 'cycles'", "cpu-clock"]),
    (["-o", "no/folder"], 1, ["cannot create no/folder"]),
])
def test_mistakes_are_explained(arguments, status, words, weighed, perch_host):
    result = annotate(perch_host, *weighed, *arguments, status=status)
    assert not result.stdout and all(word in result.stderr for word in words)


def test_missing_code_is_explained(weighed, perch_host, tmp_path):
    binary, samples = weighed
    (tmp_path / "kept").write_text("as it was")
    result = annotate(perch_host, binary, samples, "-o", "kept", root=tmp_path, status=1)
    assert "/annotated was not found" in result.stderr and "--symbols DIR" in result.stderr
    assert result.stderr.count("cannot annotate") == 1
    assert (tmp_path / "kept").read_text() == "as it was"

    root = stripped_copy(binary, tmp_path / "debug", "--only-keep-debug")
    assert "holds no code" in annotate(perch_host, binary, samples, root=root, status=1).stderr

    result = annotate(perch_host, binary, [*samples, made.sample(0x1000, period=5000)])
    assert "in no file" in result.stderr and "process_data in annotated" in result.stdout


def test_on_the_board_it_names_the_other_program(perch):
    assert "perch-host annotate process_data" in perch("annotate", "process_data", status=2).stderr


class TestMovedSources:
    @pytest.fixture
    def root(self, tmp_path):
        return tmp_path / "root"

    @pytest.fixture
    def show(self, perch_host, root):
        def show(compiled_in, *arguments, **options):
            binary = built("a64", f"-ffile-prefix-map={SOURCES}={compiled_in}")
            root.mkdir(exist_ok=True)
            shutil.copy(binary.path, root)
            return annotate(perch_host, binary, [binary.sample("process_data")], *arguments,
                            root=root, **options).stdout

        return show

    @staticmethod
    def place(folder, contents=None):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SOURCE.name).write_bytes(contents or SOURCE.read_bytes())
        os.utime(folder / SOURCE.name, (1, 1))

    def test_instructions_show_without_them(self, show):
        text = " ".join(show("/ci/work").split())
        assert "/ci/work/annotated.c was not found" in text and "--source-map" in text
        assert " eor " in text and f"annotated.c:{line_of('hot line')}" in text
        assert "hot line" not in text

    @pytest.mark.parametrize("mapping", ["/ci/work=my src/work", "/ci/=my src/", "/ci=~/my src"])
    def test_a_map_finds_them(self, mapping, show, tmp_path):
        self.place(tmp_path / "my src/work")
        assert "/* hot line */" in show("/ci/work", "--source-map", "/ci=nowhere", "--source-map",
                                        mapping, env={"HOME": tmp_path})

    def test_a_map_takes_whole_folder_names(self, show, tmp_path):
        self.place(tmp_path / "work")
        assert "hot line" not in show("/ci/work", "--source-map", "/ci/wo=wo")

    @pytest.mark.parametrize("compiled_in", ["/usr/src/debug/app/1.0", "/app/1.0"])
    def test_a_sysroot_s_are_found_unasked(self, compiled_in, show, root):
        self.place(root / "usr/src/debug/app/1.0")
        assert "/* hot line */" in show(compiled_in)

    @pytest.mark.parametrize("change", [
        lambda text: text.replace(b"\n", b"\r\n"), lambda text: text.replace(b"\n", b"\r"),
        lambda text: b"\xef\xbb\xbf" + text.rstrip(), lambda text: text.replace(b"    ", b"\t"),
        lambda text: text.replace(b"\n", b"  \n")], ids=["crlf", "cr", "bom", "tabs", "spaces"])
    def test_they_read_alike_however_they_were_saved(self, change, show, root):
        self.place(root / "ci/work")
        clean = show("/ci/work")
        self.place(root / "ci/work", change(SOURCE.read_bytes()))
        assert "hot line" in clean and show("/ci/work") == clean

    def test_escapes_in_them_stay_text(self, show, root):
        self.place(root / "ci/work", SOURCE.read_bytes().replace(b"hot line", b"\x1b[2J caf\xe9"))
        assert r"/* \x1b[2J caf\xe9 */" in show("/ci/work")

    def test_a_changed_one_is_doubted(self, show, root):
        self.place(root / "ci/work", b"short\n")
        assert "is shorter than the binary says" in " ".join(show("/ci/work").split())
        self.place(root / "ci/work")
        os.utime(root / "ci/work" / SOURCE.name, (2**32, 2**32))
        assert "is newer than the binary" in " ".join(show("/ci/work").split())

    def test_a_pipe_in_their_place_is_not_opened(self, show, root):
        (root / "ci/work").mkdir(parents=True)
        os.mkfifo(root / "ci/work" / SOURCE.name)
        assert "not an ordinary file" in " ".join(show("/ci/work").split())


def test_hostile_names_stay_text(perch_host, tmp_path):
    options = scene.write(tmp_path, hostile=True)
    text = perch_host("annotate", *options).stdout
    assert f"{scene.SHOWN_FUNCTION} in pictured: 70.00%" in text
    assert f"<{scene.SHOWN_FUNCTION}>" in text and "\033" not in text
    document = perch_host("annotate", *options, "--format", "json").json()
    assert document["functions"][0]["symbol"] == scene.SHOWN_FUNCTION


def test_a_board_s_samples_fall_in_the_inner_loop(arm_board, workload, perch_host):
    program = workload("annotated", arm_board.arch)
    arm_board.put(program.stripped)
    arm_board.run("perch record -e cycles:u ./annotated 1500")
    function, = perch_host(
        "annotate", "process_data", "-i", arm_board.get("perf.data"), "--symbols", program.symbols,
        "--format", "json").json()["functions"]
    inner = line_of("inlined line"), line_of("hot line") - 1, line_of("hot line")
    assert function["share"] > 0.9 and function["remark"] is None
    assert sum(line["share"] for line in function["lines"] if line["line"] in inner) > 0.95
