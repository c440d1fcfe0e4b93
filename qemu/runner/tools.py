"""The checkout's files and the workstation's programs."""

import shutil
import subprocess
import sys
from pathlib import Path

from .errors import BoardError

CHECKOUT = Path(__file__).resolve().parents[2]
QEMU_DIR = CHECKOUT / "qemu"


def say(message: str) -> None:
    print(f"boards: {message}", file=sys.stderr, flush=True)


def find_program(name: str | Path) -> Path:
    path = shutil.which(name)
    if path is None:
        raise BoardError(f"{name} is not installed; run toolchains/install-packages.sh all")
    return Path(path)


def program_identity(name: str | Path) -> tuple[str, int, int]:
    """Changes when the program is upgraded, and costs less than asking for its version."""
    path = find_program(name).resolve()
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns


def run_tool(name: str | Path, *arguments: str | Path, stdin: bytes = b"",
             folder: Path | None = None) -> bytes:
    """Returns the program's output; its messages are shown only if it fails."""
    done = subprocess.run([find_program(name), *arguments], input=stdin, cwd=folder,
                          capture_output=True, check=False)
    if done.returncode != 0:
        raise BoardError(f"{name} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
