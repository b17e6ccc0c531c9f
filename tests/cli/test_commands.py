"""The commands, run in this process, on each engine."""

import json

import pytest

from spark_fim import local
from spark_fim.cli import main, run_job
from tests.support import D_AT_2, SHARED_DATA, D, answers, rows, totals, words


@pytest.fixture
def cli(fim, capsys, tmp_path):
    """Runs a command line in which `@` stands for the test's folder, where d.txt holds D."""
    (tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))

    def run(line, *more, status=0):
        assert main([*line.replace("@", f"{tmp_path}/").split(), *more, "--engine", fim.name]) == status, (
            capsys.readouterr().err
        )
        out, err = capsys.readouterr()
        assert "Traceback" not in err
        assert "\x1b" not in out + err
        lines = (err if status else out).splitlines()
        return [" ".join(line.split()) for line in lines if not line.endswith("spark-fim open the input")]

    return run


@pytest.mark.core
def test_mine_says_what_it_read_and_prints_the_top_rows(cli):
    printed = cli("mine @d.txt --min-support 25% --min-confidence 0.7")
    assert printed[0] == "Read 8 baskets with 4 distinct items (one basket a line, space-separated)"
    assert printed[1].startswith("8 itemsets in 8 baskets, minimum count 2, by eclat")
    assert {"3 rules", "a, b 3 0.375", "a, b, c 2 0.25", "b, c a 1 1.6 0.25 2 0.375"} <= set(printed)
    assert "a 5 0.625" not in printed


def test_no_threshold_uses_the_suggested_one(cli):
    assert cli("mine @d.txt")[0] == "No threshold was given. Using the suggested --min-support 0.2"


def test_saved_results_give_rules_recommendations_and_a_report(cli, fim, tmp_path):
    cli("mine @d.txt --min-count 2 --kind closed --output @out")
    (tmp_path / "d.txt").write_text("b c\n")  # Nothing is mined again.
    assert "3 rules" in cli("rules @out --min-confidence 0.7 --output @with-rules")
    assert "b, c a (1.00)" in cli("recommend @with-rules --basket b --basket c")
    cli("recommend @out @d.txt --min-confidence 0.7 --output @next --format jsonl")
    assert (
        json.loads(next(tmp_path.glob("next/recommendations/*.json")).read_text())["recommendations"][0]["item"] == "a"
    )
    assert "rules hit 0.0%" in cli("recommend @with-rules @d.txt --evaluate")[0]
    cli("report @with-rules --output @page.html")
    assert "All 3 rules" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "without rules" in cli("recommend @out @d.txt", status=2)[-1]


def test_order_lines_with_labels_a_filter_and_groups(cli, fim, tmp_path):
    lines = [
        "shop,no,sku,text,qty",
        "N,1,07,Tea,1",
        "N,1,08,[red]Jam,1",
        "S,1,07,tea?,1",
        "S,1,08,,-1",
        "N,2,07,Tea,1",
        "N,,07,Tea,1",
    ]
    (tmp_path / "lines.csv").write_text("\n".join(lines))
    line = "mine @lines.csv --basket-col no --item-col sku --label-col text --group-by shop --min-count 1"
    printed = cli(line, *["--where", "qty > 0"] * (fim.name == "spark"))
    assert {"Left out rows with a missing basket key: 1.", "N Tea, [red]Jam 1 0.5"} <= set(printed)
    assert any(each.startswith("S ") for each in printed) == (fim.name == "local")
    cli(f"{line} --min-confidence 0.5 --output @out")
    assert {row.item: row.name for row in rows(fim.load(tmp_path / "out").names)} == {"07": "Tea", "08": "[red]Jam"}
    assert "N Tea [red]Jam (0.50)" in cli("recommend @out --basket 07 --group N")
    assert "--group VALUE" in cli("recommend @out --basket 07", status=2)[-1]


@pytest.mark.smoke
@pytest.mark.core
def test_a_job_runs_on_spark_with_its_algorithm_and_settings(spark, tmp_path):
    (tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))
    assert (
        run_job("pcy", [str(tmp_path / "d.txt"), "--min-count=2", "--buckets=7", f"--output={tmp_path / 'out'}"]) == 0
    )
    loaded = local.load(tmp_path / "out")
    assert (loaded.report.engine, loaded.report.algorithm, loaded.report.buckets) == ("spark", "pcy", 7)
    assert words(loaded) == D_AT_2
    assert run_job("pcy", [str(tmp_path / "d.txt"), "--chunks=2"]) == 2


def test_flags_take_precedence_over_the_job_file(cli, tmp_path):
    (tmp_path / "job.toml").write_text(
        f'input = "{tmp_path}/d.txt"\nmin-count = 4\nexclude = ["a", "b"]\nheader = false\n'
    )
    assert cli("mine --config @job.toml")[1].startswith("1 itemsets")
    assert cli("mine --config @job.toml --min-count 2 --exclude d --header false")[1].startswith("7 itemsets")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_suport = 0.1", "Did you mean min_support"),
        ("top_k = [1]", "single value"),
        ("top_k = 'x'", "invalid count"),
        ("=", "Cannot read"),
    ],
)
def test_a_bad_job_file(cli, tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    assert message in cli("mine @d.txt --config @job.toml", status=2)[0]


def test_a_job_that_fails_replaces_nothing(cli, fim, tmp_path):
    cli("mine @d.txt --min-count 2 --output @out")
    (tmp_path / "empty.txt").write_text("\n")
    assert "no baskets" in cli("mine @empty.txt --min-count 1 --output @out --overwrite", status=2)[-1]
    assert (
        "--min-rules"
        in cli("mine @d.txt --min-count 1 --min-confidence 1 --min-rules 99 --output @out --overwrite", status=3)[-1]
    )
    assert "max_itemsets" in cli("mine @d.txt --min-count 1 --max-itemsets 2 --output @out --overwrite", status=3)[-1]
    (refusal,) = cli("mine @d.txt --min-count 1 --output @out", status=2)  # No pass was logged before it.
    assert "--overwrite" in refusal
    assert words(fim.load(tmp_path / "out")) == D_AT_2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("mine", "INPUT is missing"),
        ("dig @d.txt", "invalid choice"),
        ("mine @nothing.csv --min-count 1", "does not exist"),
        ("mine @d.txt --min-support 5", "For 5.0%, pass 0.05"),
        ("mine @d.txt --min-count 1 --chunks 2", "no setting of auto"),
        ("mine @d.txt --min-count 1 --min-lift 2", "need --min-confidence"),
        ("mine @d.txt --min-count 1 --output @d.txt", "holds the input"),
        ("mine @d.txt --min-count 1 --output @d.txt/out", "Cannot write"),
        ("mine @bad.parquet --min-count 1", "annot read the input"),
        ("mine @bad.jsonl --min-count 1", "not valid JSON Lines"),
        ("rules @ --min-confidence 0.5", "not a spark_fim result"),
    ],
)
def test_bad_input_exits_2_with_a_short_message(cli, tmp_path, line, message):
    (tmp_path / "bad.parquet").write_text("not parquet at all")
    (tmp_path / "bad.jsonl").write_text('{"items": ["a"]}\n{"items": [')
    printed = cli(line, status=2)[-1]
    assert message in printed
    assert len(printed) < 700


def test_a_questions_flags_can_be_pasted(cli, tmp_path):
    (tmp_path / "a.csv").write_text("1,2,3\n2,3\n3,1,2,5\n4,5")
    advice = [line.split(" (")[0] for line in cli("mine @a.csv --min-count 1", status=2) if line.startswith("--")]
    assert advice == ["--layout basket --basket-col 0", "--layout basket --no-basket-col"]
    assert cli(f"mine @a.csv --min-count 1 {advice[0]}")[0].startswith("Read 4 baskets with 4 distinct")
    assert cli(f"mine @a.csv --min-count 1 {advice[1]}")[0].startswith("Read 4 baskets with 5 distinct")


def test_bins_as_flags_and_in_a_job_file(cli, tmp_path):
    (tmp_path / "a.csv").write_text("region,age,spend\nNA,20,5\nNA,30,5\nEU,40,50\nEU,50,5")
    (tmp_path / "job.toml").write_text("missing = []\n[bins]\nage = 2\nspend = [10]")
    for flags in ("--bins age=2 --bins spend=10, --no-missing", "--config @job.toml"):
        assert "age=(-inf, 40), region=NA, spend=(-inf, 10) 2 0.5" in cli(f"mine @a.csv --min-count 2 {flags}")


def test_generate_and_profile(cli):
    cli("generate @made --baskets 1e3 --items 50 --format text")
    assert json.loads(cli("profile @made --json --supports 0.2")[0])["baskets"] == 1000
    assert "Suggested support: 0.2" in cli("profile @d.txt")
    assert "already exists" in cli("generate @made", status=2)[0]


@pytest.mark.parametrize("command", ["mine", "rules", "recommend", "profile", "report", "generate"])
def test_help(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert "--verbose" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("line", answers(where=lambda line: line["file"].startswith("real/")))
def test_the_real_files(cli, fim, tmp_path, line):
    flags = [
        f"--{name.replace('_', '-')}={each}"
        for name, value in line["read"].items()
        for each in (value if isinstance(value, list) else [value])
    ]
    printed = cli(
        f"mine {SHARED_DATA / line['file']} --min-count {line['min_count']} --min-confidence 0.5 --output @out", *flags
    )
    assert printed[1].startswith(f"{line['itemsets']:,} itemsets in {line['baskets']:,} baskets")
    assert f"{line['rules_at_confidence']['0.5']:,} rules" in printed
    sums = totals(fim.load(tmp_path / "out"))
    assert (sums["sum_freq"], sums["sum_length"]) == (line["sum_freq"], line["sum_length"])


@pytest.mark.core
@pytest.mark.parametrize(
    ("flags", "engine"),
    [
        ("", "in this process"),
        ("--master local[1]", "on Spark"),
        ("--where size(items)>0", "on Spark"),
        ("--memory-bytes 50", "on Spark"),  # The file is too large.
        ("--memory-bytes 300", "on Spark"),  # It turns out so.
    ],
)
def test_the_command_goes_to_spark_by_itself(spark, tmp_path, capsys, flags, engine):
    (tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))
    assert main(["mine", str(tmp_path / "d.txt"), "--min-count=2", *flags.split()]) == 0
    assert f"8 itemsets in 8 baskets, minimum count 2, by eclat {engine}" in capsys.readouterr().out


@pytest.mark.parametrize(("flags", "status"), [("--memory 1g", 2), ("--where true", 2), ("--memory-bytes 50", 3)])
def test_the_local_engine_refuses_what_needs_spark(tmp_path, capsys, flags, status):
    (tmp_path / "d.txt").write_text("a b")
    assert main(["mine", str(tmp_path / "d.txt"), "--min-count=1", "--engine=local", *flags.split()]) == status
    assert "Spark" in capsys.readouterr().err
