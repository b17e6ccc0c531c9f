"""A disk cache for compiled kernels that is safe on executors.

Numba's own cache fails inside a zip or wheel, needs a usable HOME, misses an edit to a callee in another
file, and shares an unlocked index between processes. This one keeps a file for each compiled function,
named by a hash of everything that the machine code depends on.
"""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

import numba


def is_private(folder: Path) -> bool:
    """Whether no other user can write to `folder`, or swap it by writing to a parent."""
    if not hasattr(os, "geteuid"):  # Windows has no mode bits, and keeps these folders in the user's profile.
        return True
    for path in (folder, *folder.parents):
        status = path.lstat()
        is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        guards_entries = path != folder and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()) or (is_shared and not guards_entries):
            return False
    return True


@cache
def cache_folder() -> Path | None:
    """The first usable private folder. With none, each process compiles for itself."""
    user = os.geteuid() if hasattr(os, "geteuid") else "user"
    choices: list[Callable[[], Path]] = [
        lambda: Path(os.environ["SPARK_FIM_CACHE_DIR"]),
        lambda: Path.home() / ".cache" / "spark_fim",
        lambda: Path(tempfile.gettempdir()) / f"spark_fim-{user}",
    ]
    for choice in choices:
        with suppress(KeyError, OSError, RuntimeError):
            folder = choice().resolve()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if is_private(folder) and os.access(folder, os.W_OK):
                return folder
    return None


@cache
def _source_digest() -> str:
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    return hashlib.sha256(b"".join(f.read_bytes() for f in files if f.name.endswith(".py"))).hexdigest()


def _file_name(kernel: str, variant: object) -> str:
    key = repr((_source_digest(), numba.__version__, sys.version_info[:2], numba.config.BOUNDSCHECK, variant))
    return f"{kernel}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"


def environment_folder() -> Path:
    """Where `spark-fim compile` stores kernels, so that they travel with an image or a packed environment."""
    return Path(sys.prefix, "share", "spark_fim").resolve()


def read(kernel: str, variant: object) -> bytes | None:
    shipped = environment_folder()  # Whoever can write there can change the package's own code too.
    for folder in filter(None, [cache_folder(), shipped]):
        with suppress(OSError):
            return (folder / _file_name(kernel, variant)).read_bytes()
    return None


def write(kernel: str, variant: object, code: bytes) -> None:
    if folder := cache_folder():
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(code)
        os.replace(draft.name, folder / _file_name(kernel, variant))
