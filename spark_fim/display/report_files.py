"""Which kind of report a path asks for, and writing it so that nothing else is lost."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from spark_fim.display.document import Document, Form
from spark_fim.display.page import PAGE
from spark_fim.display.workbook import WORKBOOK
from spark_fim.errors import InputError

_FORMS = {".html": PAGE, ".htm": PAGE, ".xlsx": WORKBOOK}
_OTHER_FORMATS = (".csv", ".docx", ".json", ".ods", ".parquet", ".pdf", ".png", ".xls", ".xlsm")


def is_report(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in _FORMS and not Path(path).is_dir()


def _form(file: Path) -> Form:
    return _FORMS.get(file.suffix.lower(), PAGE)


def check(path: str | os.PathLike[str], *, overwrite: bool) -> Form:
    file = Path(path).expanduser()
    if file.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"A report cannot be a {file.suffix} file. Give a name that ends in .html or .xlsx.")
    form = _form(file)
    form.check_library()
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise InputError(f"Cannot write in {file.parent}. The report is a local file: give a folder that exists.")
    if file.exists():
        if file.is_dir() or not form.wrote(file):
            raise InputError(f"{file} is not a spark_fim report, so it is never replaced. Give another name.")
        if not overwrite:
            raise InputError(f"{file} already exists. Use overwrite=True (--overwrite) to replace it.")
    return form


def write(path: str | os.PathLike[str], document: Document) -> None:
    file = Path(path).expanduser()
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
        draft = Path(folder, file.name)
        _form(file).write(document, draft)
        try:
            draft.replace(file)
        except PermissionError:
            raise InputError(f"Cannot replace {file}. If it is open in another program, close it.") from None
