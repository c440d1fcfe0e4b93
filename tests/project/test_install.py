"""`make install` and `make dist`, used from outside the checkout."""

import gzip
import hashlib
import re
import shutil
import tarfile

import pytest
from harness import CHECKOUT
from harness.peers import installed
from harness.programs import Program, perch_binary
from manual import recipe

BOARDS = ["aarch64", "armv7", "x86_64"]
PROGRAMS = ["perch", "perch-host"]
MAKE_TIMEOUT_S = 900


def make(*arguments):
    Program("make", CHECKOUT)(*arguments, timeout=MAKE_TIMEOUT_S)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("staged root")
    make("install", f"DESTDIR={root}/with space", "PREFIX=/opt/perch")
    return root / "with space/opt/perch"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("dist", f"DIST_DIR={folder}")
    return folder


def unpack(dist, pattern, folder):
    [path] = dist.glob(pattern)
    with tarfile.open(path) as archive:
        archive.extractall(folder)
        return folder / archive.getnames()[0]


def check_main_job(prefix, workload, folder):
    program = workload("installed_loop")
    perch, perch_host = (Program(prefix / "bin" / name, folder) for name in PROGRAMS)
    assert "task-clock" in perch("stat", "--", "true").stderr
    perch("record", "-e", "cpu-clock:u", "--", program.stripped)
    assert "installed_loop_spin" in perch_host("report", "--symbols", program.symbols).stdout
    for board in BOARDS:
        installed = prefix / "lib/perch" / board / "perch"
        assert installed.read_bytes() == perch_binary(board).read_bytes()


def test_installed_programs_do_the_main_job(prefix, workload, tmp_path):
    check_main_job(prefix, workload, tmp_path)


@pytest.mark.slow
def test_the_manuals_line_stages_an_installation(workload, tmp_path):
    [line] = recipe("install")
    assert "DESTDIR=/tmp/stage" in line
    Program("sh", CHECKOUT)("-c", line.replace("/tmp/stage", f"{tmp_path}/stage"),
                            timeout=MAKE_TIMEOUT_S)
    check_main_job(tmp_path / "stage/usr", workload, tmp_path)


def test_the_tarball_does_the_main_job(dist, workload, tmp_path):
    check_main_job(unpack(dist, "perch-host-*.tar.gz", tmp_path), workload, tmp_path)


def test_the_deb_does_the_main_job(dist, workload, tmp_path):
    [package] = dist.glob("*.deb")
    Program("dpkg-deb", tmp_path)("--extract", package, "root")
    check_main_job(tmp_path / "root/usr", workload, tmp_path)


def test_the_deb_has_a_maintainer_and_a_changelog(dist, tmp_path):
    [package] = dist.glob("*.deb")
    dpkg_deb = Program("dpkg-deb", tmp_path)
    maintainer, version = (dpkg_deb("--field", package, name).stdout.strip()
                           for name in ("Maintainer", "Version"))
    assert re.fullmatch(r"[^<>]+ <\S+@\S+>", maintainer)
    dpkg_deb("--extract", package, "root")
    changelog = gzip.decompress((tmp_path / "root/usr/share/doc/perch/changelog.gz").read_bytes())
    assert changelog.startswith(f"perch ({version}) ".encode())
    assert f"\n -- {maintainer}  ".encode() in changelog


@pytest.mark.parametrize("maintainer", ["A team", "team@example.org", "A <a@b.test>\nSection: x"])
def test_a_malformed_maintainer_is_refused(tmp_path, maintainer):
    refusal = Program(CHECKOUT / "packaging/debian/pack.sh", tmp_path)(
        "root", "1.0", "abc", ".", env={"DEB_MAINTAINER": maintainer}, status=1)
    assert "NAME <ADDRESS>" in refusal.stderr and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_lintian_accepts_the_deb(dist, tmp_path):
    lintian = installed("lintian", "lintian", tmp_path)
    assert lintian("--fail-on", "error,warning", *dist.glob("*.deb")).stdout == ""


def test_every_page_of_the_manual_is_installed(prefix):
    def pages(folder):
        return {path.relative_to(folder) for path in folder.rglob("*")}

    assert pages(prefix / "share/doc/perch/docs") == pages(CHECKOUT / "docs")


def commands_of(program):
    """The commands that --help lists, each as a list of words."""
    names = re.findall(r"^  (\S+(?: \S+)?)(?:  |$)", program("--help").stdout, re.MULTILINE)
    assert "version" in names
    return [name.split() for name in names]


def options_of(program, command):
    text = program(*command, "--help").stdout.split("\nOptions:\n")[1].split("\nExamples:")[0]
    return set(re.findall(r"^(?:  -\S, |      )(--[\w-]+)", text, re.MULTILINE))


def complete(prefix, *words):
    script = f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _{words[0]}; ' \
             'echo "${COMPREPLY[@]}"'
    tables = prefix / "share/bash-completion/completions" / words[0]
    return set(Program("bash", prefix)("-c", script, tables, *words).stdout.split())


@pytest.mark.parametrize("name", PROGRAMS)
def test_man_pages_and_completion_match_help(prefix, name):
    program = Program(prefix / "bin" / name, prefix)
    groff = Program("groff", prefix / "share/man/man1")
    commands = commands_of(program)
    assert complete(prefix, name, "") == {command[0] for command in commands}
    for command in commands:
        options = options_of(program, command)
        page = groff("-man", "-ww", "-Tascii", "-P-cbou", "-".join([name, *command]) + ".1")
        assert page.stderr == ""
        assert options <= set(re.findall(r"--[\w-]+", page.stdout))
        assert options <= complete(prefix, name, *command, "--")
        assert command[-1] in complete(prefix, name, *command[:-1], "")


def test_remote_knows_the_options_of_perch(prefix):
    """If this fails, run `make remote-syntax`."""
    describe = Program(perch_binary().with_name("describe"), prefix)
    table = CHECKOUT / "src/feature/remote/host/assets/board_syntax.txt"
    assert table.read_text().splitlines() == describe("syntax").stdout.splitlines()


def test_completion_offers_choices_and_leaves_the_rest_to_bash(prefix):
    assert complete(prefix, "perch", "stat", "--format", "j") == {"json"}
    assert complete(prefix, "perch", "stat", "--format", "=", "j") == {"json"}
    assert complete(prefix, "perch", "sys", "th") == {"threads"}
    assert complete(prefix, "perch", "list", "") == {"hw", "sw", "cache", "pmu", "tracepoint",
                                                     "metric"}
    assert complete(prefix, "perch", "stat", "-o", "") == set()
    assert complete(prefix, "perch", "stat", "--", "ls", "--") == set()


def test_uninstall_removes_only_its_own_files(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "usr", symlinks=True)
    (copy / "bin/other").touch()
    make("uninstall", f"PREFIX={copy}")
    assert [path.name for path in copy.rglob("*") if not path.is_dir()] == ["other"]


def test_checksums_cover_the_release(dist):
    listed = Program("sha256sum", dist)("--check", "SHA256SUMS").stdout.splitlines()
    assert len(listed) == len(list(dist.iterdir())) - 1 == 6


def test_each_library_has_its_notice_and_its_source(dist, tmp_path):
    notices = (unpack(dist, "*-boards.tar.gz", tmp_path) / "THIRD-PARTY-NOTICES").read_text()
    sources = unpack(dist, "*-source.tar.gz", tmp_path) / "sources"
    assert set(re.findall(r"^Source: +(\S+)$", notices, re.MULTILINE)) == \
        {path.name for path in sources.iterdir()}
    recipes = {path.stem for path in (CHECKOUT / "toolchains/libraries").glob("*.sh")}
    assert set(re.findall(r"^======== (\S+)", notices, re.MULTILINE)) == \
        recipes - {"linux-headers"}
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices


@pytest.mark.parametrize("board, setting", zip(BOARDS, ["BR2_aarch64", "BR2_arm", "BR2_x86_64"]))
def test_the_buildroot_package_installs_the_right_binary(dist, tmp_path, board, setting):
    """Buildroot itself is not here: a small makefile calls the package's commands as it would."""
    package = unpack(dist, "buildroot-*", tmp_path) / "package/perch"
    boards = unpack(dist, "*-boards.tar.gz", tmp_path)
    (tmp_path / "Makefile").write_text(
        f"include {package}/perch.mk\n{boards}/.installed:\n"
        "\t@echo $(PERCH_SOURCE)\n\t@$(PERCH_INSTALL_TARGET_CMDS)\n")
    source = Program("make", tmp_path)(
        "--no-print-directory", f"{setting}=y", "INSTALL=install", "TARGET_DIR=root").stdout.strip()
    assert (tmp_path / "root/usr/bin/perch").read_bytes() == perch_binary(board).read_bytes()
    assert (dist / source).exists()


def test_buildroot_is_told_how_to_fetch_the_source(dist, tmp_path):
    """Without a method before the address, Buildroot gives it to wget."""
    package = unpack(dist, "buildroot-*", tmp_path) / "package/perch"
    (tmp_path / "Makefile").write_text(
        f"include {package}/perch.mk\ndownload:\n"
        "\t@echo $(PERCH_ACTUAL_SOURCE_SITE)/$(PERCH_ACTUAL_SOURCE_TARBALL)\n")
    address = Program("make", tmp_path)(
        "--no-print-directory", "PERCH_TARGET_ACTUAL_SOURCE=download", "PERCH_SITE_METHOD=file",
        f"PERCH_SITE=file://{dist}").stdout
    assert address == f"file+file://{next(dist.glob('*-source.tar.gz'))}\n"


def test_buildroot_has_a_hash_for_all_that_legal_info_saves(dist, tmp_path):
    hashes = (unpack(dist, "buildroot-*", tmp_path) / "package/perch/perch.hash").read_text()
    boards = unpack(dist, "*-boards.tar.gz", tmp_path)
    files = [*dist.glob("*-boards.tar.gz"), *dist.glob("*-source.tar.gz"), boards / "LICENSE",
             boards / "THIRD-PARTY-NOTICES"]
    assert hashes.splitlines()[1:] == [
        f"sha256  {hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in files]


def test_the_bitbake_recipe_pins_the_release(dist, tmp_path):
    [recipe] = unpack(dist, "meta-perch-*", tmp_path).rglob("*.bb")
    tarball = dist / f"{recipe.stem.replace('_', '-')}-boards.tar.gz"
    assert hashlib.sha256(tarball.read_bytes()).hexdigest() in recipe.read_text()
    boards = unpack(dist, tarball.name, tmp_path)
    assert dict(re.findall(r"file://(\S+);md5=(\w+)", recipe.read_text())) == {
        name: hashlib.md5((boards / name).read_bytes()).hexdigest()
        for name in ("LICENSE", "THIRD-PARTY-NOTICES")}


@pytest.mark.parametrize("host, override, is_accepted", [
    ("arm-oe-linux-gnueabi", "armv5", False), ("arm-oe-linux-gnueabi", "armv6", False),
    ("arm-oe-linux-gnueabi", "armv7a", True), ("arm-oe-linux-gnueabi", "armv7ve", True),
    ("arm-oe-linux-gnueabi", "armv8a", True), ("armeb-oe-linux-gnueabi", "armv7a", False),
    ("aarch64-oe-linux", "aarch64", True), ("aarch64-oe-linux", "armv8a", True),
    ("x86_64-oe-linux", "x86-64", True), ("i686-oe-linux", "x86", False)])
def test_the_bitbake_recipe_takes_only_cpus_that_run_perch(host, override, is_accepted):
    """BitBake itself is not here: this applies one override, and matches as BitBake does."""
    recipe = (CHECKOUT / "packaging/meta-perch/recipes-devtools/perch/perch.bb").read_text()
    values = dict(re.findall(r'^(\S+) = "(.*)"$', recipe, re.MULTILINE))
    pattern = values["COMPATIBLE_HOST"].replace(
        "${PERCH_HOSTS}", values.get(f"PERCH_HOSTS:{override}", values["PERCH_HOSTS"]))
    assert bool(re.match(pattern, host)) == is_accepted
