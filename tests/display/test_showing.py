"""Profiles, notebook display, plots and the report."""

import html
import json
import re
import sys
from types import SimpleNamespace

import pyarrow as pa
import pytest

import spark_fim
import spark_fim.local
from spark_fim.display.grids import format_cell
from tests import oracle
from tests.display.pages import page_data
from tests.support import ROOT, D, random_baskets, size

MARKUP = "<b>x</b> & $1$ </script>"


def test_a_profile_counts_small_data_exactly(fim):
    baskets = [*random_baskets(5, rows=200), list(range(100, 160))]
    profile = fim.profile(fim.frame(baskets, 2, "int"))
    assert (profile.baskets, profile.sizes["max"], profile.outliers) == (201, 60, 1)
    counts = oracle.count_all(baskets[:-1])
    assert profile.top_items[0][1] == max(counts.values())
    assert len(profile.estimates) > 10
    for estimate in profile.estimates:
        assert estimate.itemsets == sum(count >= estimate.min_count for count in counts.values())
    assert profile.suggested_support == 0.05
    assert "Suggested support: 0.05" in str(profile)
    assert json.loads(json.dumps(profile.to_dict()))["distinct_items"] == 69


def test_a_profile_of_large_data_estimates_from_a_sample(fim):
    baskets = fim.generate(100_000)
    (estimate,) = (
        profile := fim.profile(baskets, supports=[0.002], settings=spark_fim.Settings(small_items=200_000))
    ).estimates
    with fim.mine(baskets, 0.002) as result:
        assert profile.sampled
        assert 0.5 < estimate.itemsets / result.report.itemsets < 2


def test_a_profile_stops_where_mining_would_explode(fim):
    profile = fim.profile([[item for item in range(40) if item != row] for row in range(40)])
    assert profile.estimates[-1].is_lower_bound
    assert profile.suggested_support == 0.95


@pytest.fixture(scope="module")
def marked_up(fim):
    with fim.mine(fim.frame([[MARKUP, "tea"], [MARKUP, "tea"], ["jam"]]), min_count=2) as result:
        yield result


def test_a_notebook_shows_a_summary_with_items_as_text(marked_up):
    text = marked_up._repr_html_()
    assert "3 itemsets in 3 baskets" in text
    assert "&lt;b&gt;x&lt;/b&gt; &amp; $1$ &lt;/script&gt;, tea" in text


def test_a_notebook_shows_rules_as_a_table_with_the_strongest_first(fim):
    with fim.mine(fim.frame(D), min_count=2) as result:
        rules = result.rules(0)
        shown = fim.show(rules, names={"a": MARKUP}, limit=2)
        assert "b, c" in (rules if fim.name == "spark" else fim.show(rules))._repr_html_()
    cells = re.findall(r"<td[^>]*>(.*?)</td>", shown._repr_html_())
    assert cells[:7] == ["b, c", html.escape(MARKUP), "1", "1.6", "0.25", "2", "0.375"]
    assert (len(cells), str(shown).splitlines()[0]) == (14, "2 of 9 rules")


def test_partners_make_a_report_by_themselves_or_saved(fim, tmp_path):
    partners = fim.partners(fim.frame(D))
    fim.write_report(partners, tmp_path / "alone.html")
    fim.save_rules(partners, tmp_path / "saved")
    fim.write_report(fim.load(tmp_path / "saved"), tmp_path / "saved.html")
    (listing,) = page_data(tmp_path / "alone.html")["listings"]
    kinds = {column["name"]: column["kind"] for column in listing["columns"]}
    assert (kinds["llr"], kinds["rank"], listing["scope"]) == ("number", "number", f"All {size(partners)} rules.")
    assert page_data(tmp_path / "saved.html")["listings"] == [listing]


def test_changes_lead_with_the_lowest_p_value():
    changes = {
        "items": [["a"], ["b"], ["c"]],
        "freq": [9, 1, 5],
        "growth": [1.0, 0.1, None],
        "p_value": [0.9, 0.01, None],
    }
    assert spark_fim.show(pa.table(changes)).table.column("items") == [["b"], ["a"], ["c"]]


def test_rules_that_were_scored_on_other_baskets_can_be_plotted():
    rules = pa.table({"antecedent": [["a"], ["x"], ["a"]], "consequent": [["b"], ["a"], ["c"]]})
    scored = spark_fim.local.score(rules, [["a", "b"], ["c"]])
    assert list(spark_fim.plot_rules(scored).data[0].x) == [0, 0.5]
    assert sorted(spark_fim.plot_network(scored).data[1].text) == ["a", "b", "c"]


def test_a_notebook_shows_each_pass_and_then_clears_the_line(fim, monkeypatch):
    shown = []
    line = SimpleNamespace(update=lambda data, raw: shown.append(data["text/plain"].split(" (")[0]))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=True)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: line))
    fim.mine(fim.frame(D), min_count=2).unpersist()
    assert shown == ["spark_fim: pack", "spark_fim: census", "spark_fim: search", ""]


def test_no_item_can_drive_the_terminal():
    assert format_cell(["\x1b[2Jx", "a\nb"]) == r"\x1b[2Jx, a\nb"


def test_the_plots_hold_the_results_figures(fim):
    with fim.mine(fim.frame(D), min_count=2) as result:
        curve, rules = fim.plot_support(result).data[0], result.rules(0)
        assert list(zip(curve.x, curve.y, strict=True)) == [(5 / 8, 1), (4 / 8, 3), (3 / 8, 6), (2 / 8, 8)]
        scatter = fim.plot_rules(rules, limit=4)
        assert (len(scatter.data[0].x), scatter.layout.title.text) == (4, "A sample of 4 of 9 rules")
        assert sorted(fim.plot_network(rules).data[1].text) == ["a", "b", "c"]


def test_the_report_is_one_page_with_items_as_text(fim, marked_up, tmp_path):
    page, rules = tmp_path / "report.html", marked_up.rules(0.5)
    fim.write_report(marked_up, page, rules)
    text = page.read_text(encoding="utf-8")
    assert "<b>x</b>" not in text
    assert not re.search(r"<(script|link)[^>]* (src|href)=\"http", text)

    with pytest.raises(spark_fim.InputError, match="already exists"):
        fim.write_report(marked_up, page, rules)
    page.write_text("<html>mine</html>")
    with pytest.raises(spark_fim.InputError, match="never replaced"):
        fim.write_report(marked_up, page, rules, overwrite=True)


def test_the_example_notebook_runs(spark, monkeypatch, tmp_path):
    nbformat = pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples" / "bakery.ipynb", as_version=4)
    nbformat.validate(notebook)
    (tmp_path / "bakery.csv").write_bytes((ROOT / "examples" / "bakery.csv").read_bytes())
    monkeypatch.chdir(tmp_path)
    scope = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, scope)
    assert scope["scores"].hit_rate > scope["scores"].baseline_hit_rate
    assert page_data(tmp_path / "bakery.html")["listings"][0]["scope"] == f"All {scope['rules'].count()} rules."
    assert (tmp_path / "bakery.xlsx").exists()
