"""Text formats that only look like baskets."""

from __future__ import annotations

import re
from collections.abc import Sequence

from spark_fim.errors import InputError
from spark_fim.io.sniffing.keys import counts_rows

_SPMF_TAG = re.compile(r"@(CONVERTED_FROM_|ITEM=|RELATION_NAME=|ATTRIBUTE=)")
_NUMBERS = re.compile(r"[\d\s]*")
_FOOTER = re.compile(r"(?i)```|(grand )?totals?:? +\d+( \w+)?|\(?\d+ rows?( affected)?\)?")
_FOREIGN = {
    r"[\d ]+:[-\d.]+:[-\d. ]+(:\d+)?": "SPMF's utility format. Keep what stands before each line's first colon",
    r"((<\d+> +)?(\d+(\[\d+\])? +)*-1 +)+-2( +SUtility:\d+)?": "SPMF's sequence format. Take out every -1 and -2",
    r"[-+]?\d+( +\d+:[-\d.e]+)+": "LIBSVM's format. Keep only the numbers before the colons",
}


def _data(lines: Sequence[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip() and not line.startswith(("#", "%", "@"))]


def is_spmf(lines: Sequence[str]) -> bool:
    """SPMF's tags, or numbers under comment lines. Baskets of #tags or @handles are neither."""
    has_comments = any(line.startswith(("#", "%", "@")) for line in lines)
    data = _data(lines)
    if any(map(_SPMF_TAG.match, lines)):
        return True
    return has_comments and bool(data) and all(map(_NUMBERS.fullmatch, data)) and not _is_table(data)


def _is_table(data: list[str]) -> bool:
    """Flags, numbered rows or pairs, under a header that happens to begin with # or @."""
    rows = [line.split() for line in data]
    are_pairs = len(rows) > 8 and all(len(row) == 2 for row in rows)
    has_flags = len(set(map(len, rows))) == 1 and any(len(set(row)) < len(row) for row in rows)
    return are_pairs or has_flags or (len(rows) > 4 and counts_rows([row[0] for row in rows]))


def refuse_footer(rows: Sequence[Sequence[str]]) -> None:
    """Where every line is a basket, a footer would be one more."""
    if rows and _FOOTER.fullmatch(last := " ".join(rows[-1]).strip()):
        raise InputError(f"The last line ({last!r}) is a footer or a code fence, not a basket. Take it out.")


def refuse_other_formats(path: str, lines: Sequence[str]) -> None:
    if any(re.match(r"(?i)\s*@attribute\s+\S+.*\s*(\{|numeric|real|integer|string)", line) for line in lines):
        raise InputError(f"{path} is in Weka's ARFF format. Save it as CSV in Weka, or load it with scipy.io.arff.")
    data = _data(lines)[:50]
    for pattern, advice in _FOREIGN.items():
        if data and all(re.fullmatch(pattern, line) for line in data):
            raise InputError(f"{path} is in {advice}, so that each line is one basket.")
