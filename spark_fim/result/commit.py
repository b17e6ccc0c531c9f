"""Replacing a saved folder so that, wherever a run stops and however many write, one whole result can be loaded.

Each write works in a folder of its own inside the target, and all its files bear its name. It commits with one
small file, and `load` takes the newest commit. Only then does it remove older writes and move its tables into
place. Since no write touches a newer one's files, none needs a lock, and none that dies leaves one behind.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from spark_fim.errors import FimError, InputError
from spark_fim.io.export import EXTENSIONS, WrittenFile, write_table
from spark_fim.result.target import Kind, Manifest, Target, csv_name, is_marker, manifest_checksum, write_of
from spark_fim.runners.table import Table

_DELETE_ATTEMPTS = 20
_BEING_REPLACED = b"spark_fim is replacing this table. If no run is, save again; fim.load still opens the result.\n"


class Draft:
    """One write. Names are those that its files will have in the target."""

    def __init__(self, target: Target) -> None:
        self.target, self.write = target, target.next_write()
        self.own_folder = f"state/{self.write}"
        self._outgoing = f"{self.own_folder}/outgoing"
        self._files: dict[str, WrittenFile] = {}  # Each with its name for now.
        self._texts: dict[str, str] = {}
        self._fixed: dict[str, str] = {}  # The texts and the manifest, each with its name for now.
        self._is_new = not target.files.exists(target.path)

    def add_table(self, folder: str, table: Table, format: str) -> None:
        staging = f"{self._outgoing}/{len(self._files)}-{folder.rpartition('/')[2]}"
        for number, file in enumerate(write_table(table, self._path(staging), format)):
            name = f"{folder}/part-{number:05d}-{self.write}.{EXTENSIONS[format]}"
            name = csv_name(folder) if format == "csv" and number == 0 else name
            self._files[name] = file._replace(name=f"{staging}/{file.name}")

    def add_file(self, name: str, content: bytes) -> None:
        self._files[name] = WrittenFile(self._stage(name, content), len(content), zlib.crc32(content))

    def add_text(self, name: str, text: str) -> None:
        """A file with a fixed name, which the manifest holds as well."""
        self._texts[name] = text

    def manifest(self, kind: Kind, content: dict[str, Any], inside: str = "") -> str:
        """The manifest of the target, or of a folder inside it."""
        files = {name.removeprefix(inside): file for name, file in self._files.items() if name.startswith(inside)}
        manifest: Manifest = {"format": kind.name, "format_version": kind.version, **content, "write": self.write}
        manifest["files"] = {name: file.size for name, file in files.items()}
        manifest["checksums"] = {name: file.checksum for name, file in files.items()}
        if not inside:
            manifest |= {"staged": {name: file.name for name, file in files.items()}, "texts": self._texts}
        manifest = json.loads(json.dumps(manifest))
        return json.dumps(manifest | {"checksum": manifest_checksum(manifest)}, indent=2)

    def open(self) -> None:
        try:
            self.target.files.make_folder(self._path(self._outgoing))
            self._stage("begun", b"")  # An object store shows no empty folder.
        except Exception as error:  # Each filesystem has its own errors.
            raise InputError(f"Cannot write in {self.target.shown}. Check the path and its permissions.") from error

    def commit(self, content: dict[str, Any]) -> None:
        manifest = self.manifest(self.target.kind, content)
        self._fixed = {
            name: self._stage(name, text.encode())
            for name, text in (self._texts | {self.target.kind.manifest: manifest}).items()
        }
        record = self._stage("commit.json", manifest.encode())
        if self.is_overtaken():
            raise FimError("A later write has committed.")
        self.target.files.move(self._path(record), self.target.record(self.write))

    def is_committed(self) -> bool:
        return self.target.files.exists(self.target.record(self.write))

    def is_overtaken(self) -> bool:
        return self.target.newest_commit() > self.write

    def publish(self) -> None:
        """Until it ends, a file that no program can read stands in each table, so that none reads a part of one."""
        target, files = self.target, self.target.files
        tables = {(n.rpartition("/")[0], n.rpartition(".")[2]) for n in self._files if "state/" not in n}
        signs = [f"{folder}/being-replaced-{self.write}.{suffix}" for folder, suffix in tables if suffix != "csv"]
        for sign in signs:
            self._move(self._stage(sign, _BEING_REPLACED), sign)
        for write in target.writes():  # First, so that an older write can move nothing more into place.
            if write < self.write:
                files.delete(target.record(write))
                self._delete_in_use(f"state/{write}")
        unnamed = {n for n in (target.published() or {}).get("files", ()) if not write_of(n)} - self._fixed.keys()
        unnamed -= self._files.keys()  # The move replaces these, and a later write may have done so already.
        self._remove(n for n in target.file_sizes() if self._is_older(n) or n in unnamed or self._is_left_over(n))
        for name, file in self._files.items():
            self._move(file.name, name)
        self._remove(signs)
        for name, staged in self._fixed.items():
            self._move(staged, name)
        files.delete(self._path(self._outgoing))

    def _delete_in_use(self, folder: str) -> None:
        """Another writer may be at work in it."""
        for _ in range(_DELETE_ATTEMPTS - 1):
            with suppress(OSError):
                self.target.files.delete(self._path(folder))
                if not self.target.files.exists(self._path(folder)):
                    return
        self.target.files.delete(self._path(folder))

    def _is_older(self, name: str) -> bool:
        write = write_of(name)
        return write < self.write if write else is_marker(name)

    def _is_left_over(self, name: str) -> bool:
        return name in self.target.kind.fixed_names and name not in self._fixed and name not in self._files

    def discard(self) -> None:
        self._delete_in_use(self.own_folder)
        self._remove(name for name in self.target.file_sizes() if write_of(name) == self.write)
        if self._is_new:
            self.target.files.delete_if_empty(self.target.path)

    def _path(self, name: str) -> str:
        return f"{self.target.path}/{name}"

    def _stage(self, name: str, content: bytes) -> str:
        staged = f"{self._outgoing}/{name.replace('/', '-')}"
        self.target.files.write(self._path(staged), content)
        return staged

    def _move(self, staged: str, name: str) -> None:
        try:
            self.target.files.move(self._path(staged), self._path(name))
        except OSError:
            self.target.files.make_folder(self._path(name).rpartition("/")[0])
            self.target.files.move(self._path(staged), self._path(name))

    def _remove(self, names: Iterable[str]) -> None:
        folders = set(self.target.kind.folders)  # A killed write may have emptied one.
        for name in list(names):
            self.target.files.delete(self._path(name))
            folders |= {name[:at] for at, letter in enumerate(name) if letter == "/"}
        for folder in sorted(folders, reverse=True):
            self.target.files.delete_if_empty(self._path(folder))


def check_writable(target: Target) -> None:
    draft = Draft(target)
    try:
        draft.open()
    except InputError:
        if not draft.is_overtaken():  # Then another run has just written there, and removed the draft.
            raise
    draft.discard()


@contextmanager
def replacing(target: Target, content: dict[str, Any], *, overwrite: bool) -> Iterator[Draft]:
    """Give a draft to fill. On a clean exit it becomes the target, with `content` in its manifest."""
    target.check(overwrite=overwrite)
    draft, has_committed = Draft(target), False
    try:
        draft.open()
        yield draft
        target.check(overwrite=overwrite)  # The target may have changed while the tables were written.
        draft.commit(content)
        has_committed = True
        draft.publish()
    except BaseException as error:
        is_overtaken = False
        with suppress(Exception):
            is_overtaken, has_committed = draft.is_overtaken(), has_committed or draft.is_committed()
            if is_overtaken or not has_committed:  # A commit is never taken back: others may have given way to it.
                draft.discard()
        if not isinstance(error, Exception) or not (is_overtaken or has_committed):
            raise
        if not has_committed:
            raise FimError(
                f"A later run saved to {target.shown} while this one was writing. Its result stands."
            ) from error
        if not is_overtaken:
            raise FimError(
                f"{target.shown} is saved and loads, but its tables are not yet in place: {error}"
            ) from error
    else:
        if draft.is_overtaken():
            draft.discard()
