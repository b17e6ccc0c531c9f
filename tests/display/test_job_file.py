"""One job file serves every command."""

import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from spark_fim import local
from spark_fim.cli import main
from tests.support import ROOT

MINING = 'input = "bakery.csv"\nbasket_col = "order"\nitem_col = "product"\nmin_support = 0.05\nmin_confidence = 0.5\n'


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("bakery.csv").write_bytes((ROOT / "examples" / "bakery.csv").read_bytes())

    def run(job, line, status=0):
        Path("job.toml").write_text(job)
        assert main([*line.split(), "--config", "job.toml"]) == status, capsys.readouterr().err
        return capsys.readouterr()[bool(status)]

    return run


def test_the_example_job_mines_recommends_and_reports(run):
    job = re.sub('"/(input|data)/', '"', (ROOT / "conf" / "job.toml").read_text())
    run(job, "mine")
    saved = Path("bakery/report.json").read_text()
    assert "Top rules" in run(job, "rules")
    run(job, "recommend")
    run(job, "report")
    assert max(map(len, pq.read_table("bakery-recommendations/recommendations")["recommendations"].to_pylist())) <= 3
    assert "bakery.csv" in Path("bakery.html").read_text(encoding="utf-8")
    assert "Suggested support" in run(job, "profile")
    assert Path("bakery/report.json").read_text() == saved


def test_later_steps_read_the_jobs_output_and_never_write_there(run):
    job = MINING + 'output = "out"\noverwrite = true\nformat = "csv"\n'
    run(job, "mine")
    saved = Path("out/report.json").read_text()
    for line in ("rules", "rules out", "recommend", "recommend out bakery.csv", "recommend --basket jam", "report"):
        run(job, line)
    assert Path("out.html").exists()
    for line, title in [("count", "Top itemsets"), ("score", "Top rules"), ("compare --by shop", "Clearest changes")]:
        assert title in run(job, line)
    run(job, "partners")
    assert Path("out/report.json").read_text() == saved


def test_a_table_overrides_the_top_and_a_flag_both(run):
    job = MINING + '[mine]\noutput = "out"\n[rules]\nmin-confidence = 0.7\noutput = "strong"\noverwrite = true'
    run(job, "mine")
    for flags, least in (("", 0.7), ("--min-confidence 0.2", 0.2)):
        run(job, f"rules {flags}")
        assert len(local.load("strong").saved_rules) == len(local.load("out").rules(least))


def test_a_file_for_one_command_keeps_its_own_output(run):
    run(MINING, "mine --output out")
    run('min_confidence = 0.7\noutput = "a"', "rules out")
    run('result = "out"\nmin_confidence = 0.7\noutput = "b"', "rules")
    assert len(local.load("a").saved_rules) == len(local.load("b").saved_rules) > 0


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("[report]\noutptu = 'x'", "[report] in job.toml has an unknown key, 'outptu'. Did you mean output?"),
        ("[recommend]\nkind = 'closed'", "[recommend] in job.toml has an unknown key, 'kind'"),
        ("[reprot]\noutput = 'x'", "unknown key, 'reprot'. Did you mean report?"),
        ("topn = 3", "Did you mean top_n?"),
    ],
)
def test_a_key_that_no_command_takes_is_refused_by_the_first(run, job, message):
    assert message in run(MINING + job, "mine", status=2)
