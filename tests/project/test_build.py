"""What the shipped binaries promise, and how the Makefile picks a compiler."""

import re
import struct

import pytest
from harness import CHECKOUT
from harness.programs import PERCH_HOST, Program, perch_binary
from manual import recipe_text

BOARDS = ["aarch64", "armv7", "x86_64"]
make = Program("make", CHECKOUT)
readelf = Program("readelf", CHECKOUT)


@pytest.mark.parametrize("arch, machine", zip(BOARDS, [183, 40, 62]))
def test_perch_is_small_and_for_its_cpu(arch, machine):
    image = perch_binary(arch).read_bytes()
    assert len(image) <= 1.5 * 2**20
    assert struct.unpack_from("<H", image, 18) == (machine,)


@pytest.mark.parametrize("path", [*map(perch_binary, BOARDS), PERCH_HOST], ids=[*BOARDS, "host"])
def test_programs_are_static_stripped_and_free_of_build_paths(path):
    headers = readelf("--wide", "--segments", "--sections", path).stdout
    assert not re.search(r"INTERP|DYNAMIC|\.symtab|\.debug_", headers)
    assert re.search(r"GNU_STACK.* RW ", headers)
    assert f"{CHECKOUT}/src".encode() not in path.read_bytes()
    assert b"GNU C Library" not in path.read_bytes()


@pytest.mark.parametrize("arch", BOARDS)
def test_perch_loads_with_64_kib_pages(arch):
    segments = readelf("--wide", "--segments", perch_binary(arch)).stdout
    assert set(re.findall(r"LOAD.* (\S+)\n", segments)) == {"0x10000"}


def test_armv7_needs_no_neon():
    attributes = readelf("--arch-specific", perch_binary("armv7")).stdout
    assert "Tag_CPU_arch: v7" in attributes
    assert "Tag_FP_arch: VFPv3-D16" in attributes
    assert "SIMD" not in attributes


def test_version_names_the_commit(perch, perch_host):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    commit = Program("git", CHECKOUT)("rev-parse", "HEAD").stdout[:12]
    assert f"({commit}" in perch("--version").stdout
    assert f"({commit}" in perch_host("--version").stdout


def make_variables(environment, *names):
    rule = "show: ; @echo '" + "|".join(f"$({name})" for name in names) + "'"
    return make("--eval", rule, "show", env=environment).stdout.strip().split("|")


YOCTO_CC = "arm-linux-gnueabihf-gcc -mcpu=cortex-a9 --sysroot=/opt/sdk"


@pytest.mark.parametrize("environment, target, compiler", [
    ({"CROSS_COMPILE": "/usr/bin/aarch64-linux-gnu-"}, "aarch64", "/usr/bin/aarch64-linux-gnu-gcc"),
    ({"CC": YOCTO_CC}, "armv7", YOCTO_CC),
    ({"CC": YOCTO_CC, "CROSS_COMPILE": "arm-linux-gnueabihf-"}, "armv7", YOCTO_CC),
    ({"CC": "gcc", "CROSS_COMPILE": "arm-linux-gnueabihf-"}, "armv7", "arm-linux-gnueabihf-gcc"),
])
def test_an_sdk_builds_its_own_board_and_leaves_the_host_alone(environment, target, compiler):
    usual_host = make_variables({}, "host_CC")
    chosen = make_variables(environment, "DEFAULT_TARGETS", f"{target}_CC", "host_CC")
    assert chosen == [f"{target} host", compiler, *usual_host]


@pytest.mark.parametrize("prefix, message", [
    ("arm-linux-gnueabihf-", "builds armv7, not aarch64"),
    ("no-such-", "cannot run the compiler 'no-such-gcc'"),
])
def test_an_unfit_sdk_is_refused(prefix, message):
    assert message in make("aarch64", f"CROSS_COMPILE={prefix}", status=2).stderr


def test_a_tarball_with_another_checksum_is_refused(tmp_path):
    (tmp_path / "capstone_5.0.7.orig.tar.gz").write_text("not the release")
    gather = Program(CHECKOUT / "packaging/libraries.sh", tmp_path)
    result = gather("sources", "gathered", env={"PERCH_SOURCES": tmp_path}, status=1)
    assert "does not have the pinned sha256" in result.stderr
    assert not (tmp_path / "gathered").exists()


def test_embedded_tables_lose_comments_but_keep_line_numbers(tmp_path):
    (tmp_path / "a.ini").write_text('# why\n[core]\n  ; more\nname = "x\\" # kept\n')
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "data.c"\n'
        "int main(void) { fwrite(embedded_files->data, 1, embedded_files->size, stdout); }\n")
    Program(CHECKOUT / "mk/generate.sh", tmp_path)("embedded", "data.c", "a.ini")
    Program("gcc", tmp_path)("-I", CHECKOUT / "src", "main.c")
    assert Program(tmp_path / "a.out", tmp_path)().stdout == '\n[core]\n\nname = "x\\" # kept\n'


def include(header):
    return f'#include "{header}"\n'


@pytest.mark.parametrize("files, message", [
    ({"count/a.c": include("base/error.h")}, None),
    ({"count/a.c": include("view/table.h")}, "count may not include view"),
    ({"count/a.c": include("kernel/board/ring.h")}, "belongs to one program only"),
    ({"cli/a.c": include("view/page/page.h")}, "belongs to one program only"),
    ({"feature/top/a.c": include("cli/board/b.h") + include("feature/top/b.h")}, None),
    ({"feature/top/a.c": include("feature/sys/b.h")}, "belongs to a feature"),
    ({"main/perch.c": include("feature/sys/b.h")}, "belongs to a feature"),
    ({"feature/lost/a.c": ""}, "no table of commands"),
    ({"count/a.c": "#ifdef __aarch64__\n"}, "only arch/ may ask"),
    ({"count/a.c": "return arch == &arch_arm;"}, "arch_arm singles out an architecture"),
    ({"count/a.c": "return machine == EM_AARCH64;"}, "EM_AARCH64 singles out"),
    ({"count/a.c": 'return strcmp(arch->name, "arm");'}, "singles out"),
    ({"count/a.c": include("count/b.h"), "count/b.c": include("count/a.h")}, "an include circle"),
    ({f"count/{number}.c": "" for number in range(16)}, "16 .c files side by side"),
])
def test_the_layout_check(tmp_path, files, message):
    table = {"main/board_commands.h": "COMMAND(top, top)\nCOMMAND(sys, sys)\n"}
    for name, text in (files | table).items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    result = Program("/usr/bin/python3", tmp_path)(
        CHECKOUT / "mk/check_layout.py", status=1 if message else 0)
    assert message in result.stdout if message else not result.stdout


@pytest.mark.parametrize("script, totals", [
    ("run a; ok a; run b; ok b", "2 passed, 0 failed, 0 skipped"),
    ("run a; echo '[  SKIPPED ] a'; echo '[  SKIPPED ] 1 test(s), listed below:'",
     "0 passed, 0 failed, 1 skipped"),
    ("run a; ok a; run b; exit 1", "1 passed, 1 failed, 0 skipped"),
    ("run a; ok a; echo leak; exit 23", "1 passed, 1 failed, 0 skipped"),
    ("true", "0 passed, 1 failed, 0 skipped"),
])
def test_the_runner_counts_crashes_and_leaks_as_failures(tmp_path, script, totals):
    program = tmp_path / "test_fake"
    program.write_text('#!/bin/sh\nrun() { echo "[ RUN      ] $1"; }\n'
                       f'ok() {{ echo "[       OK ] $1"; }}\n{script}\n')
    program.chmod(0o755)
    result = Program("/usr/bin/python3", CHECKOUT)(
        "tests/run_all.py", program, status=0 if " 0 failed" in totals else 1)
    assert result.stdout.splitlines()[-1] == totals


def test_the_manuals_new_command_builds_without_the_other_features(tmp_path, perch):
    (tmp_path / "cmd_forks.c").write_text(recipe_text("new-command"))
    (tmp_path / "main").mkdir()
    (tmp_path / "main/host_commands.h").write_text("COMMAND(forks, forks)\n")
    make("--eval", f"""forks: TARGET := host
forks: ; $(COMPILE) -iquote {tmp_path} -r -o {tmp_path}/all.o src/main/perch_host.c \\
  {tmp_path}/cmd_forks.c && $(LINK) -o {tmp_path}/forks {tmp_path}/all.o \\
  $(filter-out build/host/src/feature/%,$(host_OBJECTS)) $(LINK_LIBRARIES)""", "forks")
    perch("record", "-e", "cpu-clock:u", "--", "sh", "-c", "/bin/true; /bin/true; :")
    assert Program(tmp_path / "forks", tmp_path)("forks").stdout == "2 forks\n"
