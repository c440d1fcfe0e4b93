"""Files, lines and inlined calls, against llvm-symbolizer."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from elf_cases import ARCHES, Reader, binutil, capture_of, functions, tool
from harness import BUILD
from harness.programs import perch_binary
from harness.workloads import SOURCES, TOOL_PREFIXES
from runner.cache import cached
from runner.tools import program_identity


def some_addresses(elf, count):
    every = sorted({a for span in functions(elf).values() for a in span if a % 2 == 0})
    return sorted(random.Random(1).sample(every, min(count, len(every))))


def demangled(names):
    names = sorted(names)
    plain = tool("c++filt", "-p", "-i", input="".join(f"{name}\n" for name in names))
    return dict(zip(names, plain.splitlines(), strict=True))


def llvm_frames(elf, addresses):
    text = tool("llvm-symbolizer", "--output-style=JSON", "--no-demangle", "--obj", elf,
                input="".join(f"{address:#x}\n" for address in addresses))
    answers = [json.loads(line)["Symbol"] for line in text.splitlines()]
    names = demangled({frame["FunctionName"] for frames in answers for frame in frames})
    return [[(names[frame["FunctionName"]], frame["FileName"], frame["Line"]) for frame in frames]
            for frames in answers]


def comparable(frames):
    """The last function is the symbol table's, where one address can have several names."""
    return [(function if depth + 1 < len(frames) else None,
             os.path.normpath(file) if line else None, line)
            for depth, (function, file, line) in enumerate(frames)]


def without_added_classes(ours, theirs):
    """LLVM leaves a method that has no mangled name without its class."""
    bare = {function for function, _, _ in theirs if "::" not in function.split("<")[0]}
    return [frame._replace(function=frame.function if frame.function in bare else next(
        (name for name in bare if frame.function.endswith(f"::{name}")
         and all(frame.function != other[0] for other in theirs)), frame.function))
        for frame in ours]


def check_against_llvm(folder, elf, arch, count):
    """Returns how many addresses had a line, and how many of them were in inlined code."""
    addresses = some_addresses(elf, count)
    ours = Reader(folder).load(capture_of(elf, addresses, arch)).frames("--symbols", elf)
    theirs = llvm_frames(elf, addresses)
    differences = [(hex(address), own, other)
                   for address, own, other in zip(addresses, ours, theirs, strict=True)
                   if comparable(without_added_classes(own, other)) != comparable(other)]
    assert differences[:3] == [], f"{len(differences)} of {len(addresses)} differ"
    return sum(own[0].line > 0 for own in ours), sum(len(own) > 1 for own in ours)


@pytest.mark.parametrize("arch", ARCHES)
def test_gccs_sanitizer_library(tmp_path, arch):
    library = Path(binutil(arch, "gcc", "-print-file-name=libasan.so").strip()).resolve()
    if not library.exists() or ".debug_info" not in tool("readelf", "-SW", library):
        pytest.skip("this compiler's libasan has no debug information")
    lines, inlined = check_against_llvm(tmp_path, library, arch, 3000)
    assert lines > 2700 and inlined > 500


@pytest.mark.parametrize("arch", ARCHES)
def test_perch_itself(tmp_path, arch):
    program = perch_binary(arch).with_suffix(".unstripped")
    lines, inlined = check_against_llvm(tmp_path, program, arch, 3000)
    assert lines > 300 and inlined > 100


def build_templates(compiler, arch, *flags):
    prefix = TOOL_PREFIXES[arch]
    command = [f"{prefix}g++"] if compiler == "gcc" else [
        "clang++", "-fuse-ld=lld", *([f"--target={prefix[:-1]}"] if prefix else [])]
    command += ["-O2", "-Wl,--build-id=sha1", *flags]
    source = SOURCES / "templates.cpp"

    def build(folder):
        tool(*command, "-c", source, "-o", "templates.o", cwd=folder)
        tool(*command, "templates.o", "-o", "app", cwd=folder)

    return cached("templates", [program_identity(command[0]), command, source], build,
                  root=BUILD / "workloads") / "app"


@pytest.mark.parametrize("arch", ARCHES)
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_compiler_and_version(tmp_path, compiler, version, arch):
    program = build_templates(compiler, arch, f"-gdwarf-{version}")
    lines, inlined = check_against_llvm(tmp_path, program, arch, 2000)
    assert lines > 1000 and inlined > 500


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_discarded_code_lends_no_lines(tmp_path, compiler):
    """Its DWARF stays, at address 0, and reaches into the code of a small program."""
    program = build_templates(compiler, "aarch64", "-g", "-ffunction-sections", "-O3",
                              "-funroll-loops", "-Wl,--gc-sections")
    assert not any("never_called" in name for name in functions(program))
    reader = Reader(tmp_path).load(capture_of(program, some_addresses(program, 5000), "aarch64"))
    samples = reader.frames("--symbols", program)
    assert sum(len(frames) > 1 for frames in samples) > 500
    assert [frames for frames in samples if any("long*" in f.function for f in frames)] == []
    assert {frames[-1].file for frames in samples if frames[-1].function == "_start"} == {None}


@pytest.mark.parametrize("flags", [["-gdwarf-4"], ["-gdwarf-5"], ["-g", "-gsplit-dwarf"],
                                   ["-g3", "-gz"]])
def test_gccs_private_methods_and_lambdas_are_told_apart(tmp_path, flags):
    (tmp_path / "app.cpp").write_text(
        "volatile int n; namespace { struct Meter { void tick() const { n = n * 3; } }; }\n"
        "int main() { Meter().tick();\n"
        "  [] { n = n + 1; }();\n"
        "  [](auto step) { n = n - step; }(5); }\n")
    tool("g++", "-O2", *flags, "app.cpp", "-o", "app", cwd=tmp_path)
    app = tmp_path / "app"
    reader = Reader(tmp_path).load(capture_of(app, functions(app)["main"]))
    samples = reader.frames("--symbols", app)
    assert {frames[0].function for frames in samples} == {
        "main", "Meter::tick", "{lambda at app.cpp:3}::operator()",
        "{lambda at app.cpp:4}::operator()<int>"}
    # `report` shows no lines, and inflates their table only to name a lambda.
    assert "{lambda at app.cpp:3}" in reader("report", "--children", "--symbols", app).stdout


def test_rust(tmp_path):
    if not shutil.which("rustc"):
        pytest.skip("rustc is not installed")
    (tmp_path / "app.rs").write_text(
        "mod shop { #[inline(never)] pub fn total(n: usize) -> usize {\n"
        "  let mut all: Vec<usize> = (0..n).map(|i| i * i % 7).collect(); all.sort(); all[0] } }\n"
        "fn main() { std::process::exit(shop::total(std::env::args().count()) as i32) }\n")
    tool("rustc", "-O", "-g", "app.rs", cwd=tmp_path)
    span = next(span for name, span in functions(tmp_path / "app").items() if "total" in name)
    addresses = span[::2]
    ours = Reader(tmp_path).load(capture_of(tmp_path / "app", addresses)).frames("--symbols", "app")
    assert {frames[-1].function for frames in ours} == {"app::shop::total"}
    assert max(map(len, ours)) > 3
    assert [comparable(frames) for frames in ours] == [
        comparable(frames) for frames in llvm_frames(tmp_path / "app", addresses)]
