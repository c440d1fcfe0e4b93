"""Folders that are built once, and shared by every checkout and process."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path


def cache_root() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PERCH_CACHE") or user_cache / "perch").absolute() / "boards"


def digest(recipe: Iterable[object]) -> str:
    """A Path stands for its file's content, anything else for its repr."""
    total = hashlib.sha256()
    for part in recipe:
        content = part.read_bytes() if isinstance(part, Path) else repr(part).encode()
        total.update(hashlib.sha256(content).digest())
    return total.hexdigest()[:12]


def cached(name: str, recipe: Iterable[object], build: Callable[[Path], None],
           root: Path | None = None) -> Path:
    """The folder for this recipe. `build` fills an empty one, which appears only when whole."""
    folder = (root or cache_root()) / f"{name}-{digest(recipe)}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                build(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
