"""Finding the result that a saved folder holds, and checking its files."""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from spark_fim.errors import FimError, InputError
from spark_fim.io.export import checksums
from spark_fim.result.target import Manifest, Target, manifest_checksum

Opened = TypeVar("Opened")

_ATTEMPTS = 5


@dataclass(frozen=True)
class Saved:
    target: Target
    manifest: Manifest
    found: dict[str, tuple[str, int]]  # Each file that is there, with its path and size.

    def names_in(self, folder: str) -> list[str]:
        return [name for name in self.manifest["files"] if name.rpartition("/")[0] == folder]

    def verified(self, names: Sequence[str]) -> list[tuple[str, int]]:
        """The files' paths and sizes. Format version 1 has no checksums."""
        for name in names:
            if self.found.get(name, (None, None))[1] != self.manifest["files"][name]:
                raise damaged(self.target, f"{name} is missing, or has another size")
        files = [self.found[name] for name in names]
        if self.manifest["format_version"] > 1:
            actual = checksums(self.target.runner, [path for path, _ in files], sum(size for _, size in files))
            for name, checksum in zip(names, actual, strict=True):
                self._check(name, checksum)
        return files

    def read(self, name: str) -> bytes:
        if name in self.manifest.get("texts", ()):
            return self.manifest["texts"][name].encode()
        content = self.target.files.read(self.found[name][0])
        if self.manifest["format_version"] > 1:
            self._check(name, zlib.crc32(content))
        return content

    def _check(self, name: str, checksum: int) -> None:
        if checksum != self.manifest["checksums"][name]:
            raise damaged(self.target, f"{name} has changed since it was written")

    def inside(self, folder: str, manifest: str) -> Saved:
        found = {name.removeprefix(f"{folder}/"): file for name, file in self.found.items()}
        return Saved(self.target, json.loads(self.read(f"{folder}/{manifest}")), found)


def damaged(target: Target, how: str) -> InputError:
    return InputError(f"{target.shown} is damaged: {how}. Restore it, or mine again.")


def open_saved(target: Target, read: Callable[[Saved], Opened]) -> Opened:
    """What `read` makes of the newest whole result. If a writer replaces that one meanwhile, the next is read."""
    for attempt in range(1, _ATTEMPTS + 1):
        before = target.newest_commit(), target.file_sizes()
        try:
            return read(_newest(target, *before))
        except (FimError, OSError, KeyError, TypeError, ValueError, IndexError) as error:
            if attempt < _ATTEMPTS and (target.newest_commit(), target.file_sizes()) != before:
                continue
            if isinstance(error, FimError | PermissionError):
                raise
            raise damaged(target, f"it lacks or garbles {error}") from error
    raise AssertionError


def _newest(target: Target, commit: str, sizes: dict[str, int]) -> Saved:
    kind, manifest = target.kind, target.published()
    if manifest is None and commit and target.files.exists(f"{target.path}/{kind.manifest}"):
        other = json.loads(target.files.read(target.record(commit)))["format"]
        raise damaged(target, f"{kind.manifest} is garbled") if other == kind.name else _not_ours(target)
    if manifest:
        _check_manifest(target, manifest)
    is_being_moved = commit > (manifest or {}).get("write", "")
    if is_being_moved and (manifest := target.read_manifest(target.record(commit))):
        _check_manifest(target, manifest)
    if manifest is None:
        return _left_by_version_1(target)
    staged = manifest.get("staged", {})
    places = {name: staged[name] if staged.get(name) in sizes else name for name in manifest["files"]}
    return Saved(target, manifest, {n: (f"{target.path}/{at}", sizes[at]) for n, at in places.items() if at in sizes})


def _check_manifest(target: Target, manifest: Manifest) -> None:
    if (version := manifest["format_version"]) > target.kind.version:
        raise InputError(f"{target.shown} has format version {version}. Upgrade spark_fim to read it.")
    if (version > 1 or "checksum" in manifest) and manifest["checksum"] != manifest_checksum(manifest):
        raise damaged(target, f"{target.kind.manifest} has changed since it was written")


def _left_by_version_1(target: Target) -> Saved:
    """Version 1 replaced a result by way of a hidden folder beside it, where a killed run left it."""
    parent, _, name = target.path.rpartition("/")
    hidden, is_bucket = f"{parent}/.{name}.spark_fim", parent.endswith(":/")
    with suppress(OSError):
        for spare in () if is_bucket else sorted(target.files.names(hidden), reverse=True):
            there = replace(target, path=f"{hidden}/{spare}")
            if (manifest := there.published()) and manifest["files"].items() <= (sizes := there.file_sizes()).items():
                return _newest(there, "", sizes)
    raise _not_ours(target)


def _not_ours(target: Target) -> InputError:
    problem = f"is not a {target.kind.name}" if target.files.exists(target.path) else "does not exist"
    return InputError(f"{target.shown} {problem}.")
