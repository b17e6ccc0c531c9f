"""A disk cache for compiled kernels that is safe on executors.

Numba's own cache fails inside a zip or wheel, needs a usable HOME, misses an edit to a callee in another
file, and shares an unlocked index between processes. This one keeps a file for each compiled function,
named by a hash of everything that the machine code depends on.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys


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


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        folder = cache_folder()
        toolchain = (numba.__version__, sys.version, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = repr((_source_digest(), toolchain, str(signature)))
        return folder and folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # All that loaded code needs of `refresh`, which takes a second.
        if file := self._file(sig, target_context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(target_context, *pickle.loads(file.read_bytes()))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if file := self._file(sig, cres.codegen):
            with suppress(OSError):  # A full disk only costs the next process a compile.
                with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
                    draft.write(serialize.dumps(cres._reduce()))
                os.replace(draft.name, file)
