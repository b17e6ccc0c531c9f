"""What made a result, as plain JSON that is safe to pass on.

Only the options that shape the answer are recorded. Spark's settings and the budgets never are.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import datetime, timezone
from itertools import takewhile
from typing import Any

import numpy as np

from spark_fim.report import PROVENANCE, Report
from spark_fim.version import __version__

_SCHEME = r"[A-Za-z][A-Za-z0-9+.:-]+:/+"  # One letter would be a Windows drive.
_URI_IN_TEXT = re.compile(rf"(?<![A-Za-z0-9+.:-]){_SCHEME}[^\s'\"]+")
_AZURE_CONTAINER = re.compile(r"(abfs|wasb)s?://[a-z0-9$-]{3,63}@[^@]*")  # It stands where a user would.
_MOST_VALUES = 1000
_HIDDEN = "…"


def without_credentials(path: str) -> str:
    """A URI less its user info, query, parameters and fragment. Any other path as it is."""
    if not (parts := re.fullmatch(rf"(\s*{_SCHEME})([^?#;]*)(.*)", path, re.DOTALL)):
        return path
    scheme, place, tail = parts.groups()
    authority = place.partition("/")[0]
    if ":" in authority and "@" in tail:  # The password may hold a question mark, or the query an address.
        return scheme + _HIDDEN
    if (":" in authority or "@" in authority) and not _AZURE_CONTAINER.fullmatch(scheme + place):
        place = place.rpartition("@")[2]  # A secret key may hold slashes.
    return scheme + place + (tail and tail[0] + _HIDDEN)


def plain(value: Any) -> Any:
    """An option's value as JSON. A table is only named, since its text would be its data."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        is_one_uri = re.match(_SCHEME, text)
        return without_credentials(text) if is_one_uri else _URI_IN_TEXT.sub(lambda m: without_credentials(m[0]), text)
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if hasattr(value, "columns"):
        return "a table"
    if isinstance(value, Mapping | list | tuple | set | frozenset | range | np.ndarray) and len(value) > _MOST_VALUES:
        return f"{len(value):,} values"
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range | np.ndarray):
        return [plain(each) for each in value]
    return plain(str(value))


def given(options: Any) -> dict[str, Any]:
    """The fields of a dataclass that are not at their defaults."""
    own = [(each, getattr(options, each.name)) for each in fields(options)] if is_dataclass(options) else []
    return {each.name: plain(value) for each, value in own if plain(value) != plain(each.default)}


def read_from(source: Any, options: Any) -> dict[str, Any]:
    """A note for `Table.reading`, from which `record` takes the source and its `ReadOptions`."""
    named = {"source": plain(source)} if isinstance(source, str | os.PathLike) else {}
    return {PROVENANCE: named | {"reading": {n: v for n, v in given(options).items() if n != "group_by"}}}


def record(report: Report, source: Any, reading: Mapping[str, Any], query: Any, algorithm: Any) -> None:
    """Add the provenance to a finished run's report."""
    earlier = report.reading.pop(PROVENANCE, {})
    report.details[PROVENANCE] = {
        "source": plain(source) if isinstance(source, str | os.PathLike) else earlier.get("source"),
        "reading": earlier.get("reading", {}) | plain(reading),
        "mining": given(query) | {"algorithm": algorithm.name} | given(algorithm),
        "version": __version__,
        "time": now(),
    }


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def describe_files(files: Sequence[str]) -> str:
    """The source of a table that came with no path."""
    paths = sorted({without_credentials(file) for file in files})
    if len(paths) < 2:
        return f"a table from {paths[0]}" if paths else "a table"
    levels = zip(*(path.split("/")[:-1] for path in paths), strict=False)  # `commonpath` would halve a URI's slashes.
    shared = takewhile(lambda names: len(set(names)) == 1, levels)
    return f"a table from {len(paths):,} files in {'/'.join(names[0] for names in shared)}/"
