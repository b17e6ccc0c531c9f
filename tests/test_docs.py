"""The examples in the README and docs/ run: every `python` block, and every `spark-fim` line of an `sh` block."""

import doctest
import re
import shlex
import shutil
import subprocess

import pytest

from spark_fim.algorithms import sampling, toivonen
from spark_fim.cli import main
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASE = "ad876be"
_TOPICS = "algorithms command-line contributing migrating mining reading rules saved-format"
RELEASED_PAGES = ["README.md", *(f"docs/{topic}.md" for topic in _TOPICS.split())]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.filterwarnings("error::spark_fim.FimWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```python|^spark-fim", page.read_text(), re.M)], ids=lambda p: p.name
)
def test_examples_run(spark, page, tmp_path, monkeypatch):
    run_examples(spark, page.read_text(), tmp_path, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_the_released_examples_still_run(spark, page, tmp_path, monkeypatch):
    shown = subprocess.run(["git", "show", f"{RELEASE}:{page}"], cwd=ROOT, capture_output=True, text=True)
    if shown.returncode:
        pytest.skip("needs the project's history")
    run_examples(spark, shown.stdout, tmp_path, monkeypatch)


def run_examples(spark, page, folder, monkeypatch):
    shutil.copytree(ROOT / "examples", folder / "examples")
    monkeypatch.chdir(folder)
    scope = {"spark": spark}
    assert BLOCK.search(page)
    for language, text in BLOCK.findall(page):
        if language == "python":
            exec(text, scope)
        for line in text.replace("\\\n", " ").splitlines():
            if language == "sh" and line.startswith("spark-fim "):
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("module", [sampling, toivonen])
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert (outcome.failed, outcome.attempted) == (0, 1)
