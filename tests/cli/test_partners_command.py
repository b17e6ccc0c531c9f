import json
import runpy
import sys

import pytest

from spark_fim import Recommender
from tests.cli import test_commands
from tests.rules.marks import slow_on_spark
from tests.support import ROOT

cli = test_commands.cli


@pytest.mark.core
@slow_on_spark
def test_partners_are_printed_saved_and_served(cli, tmp_path):
    printed = cli("partners @d.txt --top-n 1")
    assert printed[0] == "Read 8 baskets with 4 distinct items (one basket a line, space-separated)"
    assert "b a 0.75 1.2 0.375 3 0.125 0.5412 1" in printed
    cli("partners @d.txt --rank-by lift --output @out")
    saved = json.loads((tmp_path / "out" / "report.json").read_text())
    assert (saved["rules"], saved["baskets"], saved["provenance"]["mining"]["rank_by"]) == (6, 8, "lift")
    assert "b a (0.75), c (0.50)" in cli("recommend @out --basket b")
    assert "b a (0.75)" in cli("recommend @out --basket b --top-n 1")
    assert "No rule has anything to add to this basket." in cli("recommend @out --basket new")
    assert "rules hit" in cli("recommend @out @d.txt --evaluate")[0]
    assert cli("report @out --output @page.html")[-1].startswith("Wrote")
    assert "leave out --min-confidence" in cli("rules @out --min-confidence 0.5", status=2)[-1]


@slow_on_spark
def test_a_bad_run_replaces_nothing(cli, tmp_path):
    cli("partners @d.txt --output @out")
    assert "already holds a result" in cli("partners @d.txt --output @out", status=2)[-1]
    assert "--min-rules 7" in cli("partners @d.txt --top-n 1 --min-rules 7 --output @out --overwrite", status=3)[-1]
    assert "rank_by must be one of" in cli("partners @d.txt --rank-by price", status=2)[-1]
    assert len(Recommender.load(tmp_path / "out").recommend(["b"])) == 2


@slow_on_spark
def test_one_basket_takes_typed_items_groups_and_names(cli, tmp_path):
    lines = [(1, 1, 7, "Tea"), (1, 1, 8, "Jam"), (2, 2, 7, "Tea"), (2, 2, 9, "Bun")]
    records = (dict(zip(("shop", "no", "sku", "text"), line, strict=True)) for line in lines)
    (tmp_path / "lines.jsonl").write_text("\n".join(map(json.dumps, records)))
    reading = "--basket-col no --item-col sku --label-col text"
    cli(f"partners @lines.jsonl {reading} --group-by shop --min-count 1 --output @out")
    assert "2 Tea Bun (1.00)" in cli("recommend @out --basket 7 --group 2")
    assert "the cart has 'tea'" in cli("recommend @out --basket tea --group 2", status=2)[-1]


@pytest.mark.slow
def test_the_job_runs_on_spark(spark, tmp_path, monkeypatch):
    reading = ["--basket-col", "order", "--item-col", "product"]
    monkeypatch.setattr(sys, "argv", ["", str(ROOT / "examples/bakery.csv"), *reading, "--output", str(tmp_path)])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(ROOT / "jobs/partners.py"), run_name="__main__")
    assert json.loads((tmp_path / "report.json").read_text())["engine"] == "spark"
    assert Recommender.load(tmp_path).recommend(["scone"])


@slow_on_spark
def test_customers_a_report_and_a_job_file(cli, tmp_path):
    (tmp_path / "l.csv").write_text("no,who,sku\n1,x,a\n1,x,b\n2,x,a\n2,x,b\n3,y,c\n3,y,d\n4,z,c\n4,z,d\n")
    keys = {"input": tmp_path / "l.csv", "output": tmp_path / "out", "basket_col": "no", "item_col": "sku"}
    keys |= {"customer_col": "who", "min_customers": 2, "recommend.top_n": 1}
    (tmp_path / "job.toml").write_text("".join(f"{key} = '{value}'\n" for key, value in keys.items()))
    assert cli("partners --config @job.toml")[-1].startswith("Saved to")
    assert "a, c d (1.00)" in cli("recommend --config @job.toml --basket a --basket c")
    cli("partners --config @job.toml --output @page.html")
    assert (tmp_path / "page.html").is_file()


@slow_on_spark
def test_a_saved_hierarchy_is_used(cli, tmp_path):
    (tmp_path / "h.csv").write_text("sku,aisle\nb,food\nc,food\n")
    cli("mine @d.txt --hierarchy @h.csv --min-count 2 --min-confidence 0.1 --consequent-in a --output @out")
    assert "b sku=a (0.75)" in cli("recommend @out --basket b")
    assert "b, d sku=a (0.75)" in cli("recommend @out @d.txt")


@slow_on_spark
def test_a_job_file_for_mine_does_not_let_partners_replace_its_result(cli, tmp_path):
    (tmp_path / "b.dat").write_text("1 2\n1 2 3\n3\n")
    job = f"input = '{tmp_path / 'b.dat'}'\noutput = '{tmp_path / 'out'}'\nmin_count = 2\noverwrite = true\n"
    (tmp_path / "job.toml").write_text(job)
    cli("mine --config @job.toml")
    assert "holds mined itemsets" in cli("partners --config @job.toml", status=2)[-1]
    assert json.loads((tmp_path / "out" / "report.json").read_text())["itemsets"] == 4
