"""Debian's packages for the boards' architectures."""

import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from .cache import cached
from .errors import BoardError
from .tools import CHECKOUT, find_program, run_tool, say

DEBIAN_SCRIPT = CHECKOUT / "toolchains/debian.sh"


def download_packages(suite: str, arch: str, names: Sequence[str]) -> list[Path]:
    def download(folder: Path) -> None:
        say(f"downloading {len(names)} {arch} packages of Debian {suite}")
        run_tool(DEBIAN_SCRIPT, "download", suite, arch, folder, *names)

    return sorted(cached(f"debs-{suite}-{arch}", names, download).iterdir())


def download_kernel(suite: str, arch: str, metapackage: str) -> Path:
    """The package that the metapackage names when it is first asked for."""
    def download(folder: Path) -> None:
        say(f"downloading {metapackage} of Debian {suite}")
        run_tool(DEBIAN_SCRIPT, "download", suite, arch, folder, metapackage)
        (pointer,) = folder.iterdir()
        package = run_tool("dpkg-deb", "--field", pointer, "Depends").decode().split()[0]
        pointer.unlink()
        run_tool(DEBIAN_SCRIPT, "download", suite, arch, folder, package)

    (package,) = cached(f"debs-{suite}-{metapackage}", [arch], download).iterdir()
    return package


def matching_members(archive: tarfile.TarFile,
                     patterns: Sequence[str]) -> Iterator[tarfile.TarInfo]:
    for member in archive:
        if not member.isdir() and any(fnmatchcase(member.name, f"./{p}") for p in patterns):
            yield member


def extract(package: Path, patterns: Sequence[str], folder: Path) -> None:
    """Unpacks the files that match a pattern, in which * also matches a slash."""
    command = [find_program("dpkg-deb"), Path("--fsys-tarfile"), package]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker:
        with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
            archive.extractall(folder, matching_members(archive, patterns))
        unpacker.communicate()
    if unpacker.returncode != 0:
        raise BoardError(f"cannot unpack {package}; delete its folder and try again")
