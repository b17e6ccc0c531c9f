import csv

import pytest

from spark_fim.cli import main
from tests.business.orders import AISLES, L

LINES = "@l.csv --basket-col order --item-col item"


@pytest.fixture
def cli(fim, capsys, tmp_path):
    listed = [
        (*keys, item, f"{each},00 €") for *keys, lines in L for item, amounts in lines.items() for each in amounts
    ]
    rows = [("order", "customer", "day", "item", "amount"), *listed]
    (tmp_path / "l.csv").write_text("\n".join(";".join(map(str, row)) for row in rows), encoding="utf-8")
    (tmp_path / "aisles.csv").write_text("\n".join(map(",".join, [AISLES, *zip(*AISLES.values(), strict=True)])))

    def run(line):
        assert main([*line.replace("@", f"{tmp_path}/").split(), "--engine", fim.name]) == 0, capsys.readouterr().err
        return {" ".join(line.split()) for line in capsys.readouterr().out.splitlines()}

    return run


def test_a_saved_result_is_counted_and_scored_under_its_own_hierarchy(cli, tmp_path):
    details, levels = "--customer-col customer --value-col amount", "--hierarchy @aisles.csv --across aisle"
    cli(f"mine {LINES} {details} {levels} --min-customers 3 --min-confidence 1 --output @out")
    assert "mon aisle=drink, aisle=food 2 1 1 12.00" in cli(f"count @out {LINES} {details} --group-by day")
    cli(f"score @out {LINES} --output @scores --format csv")
    (file,) = tmp_path.glob("scores/scores/*.csv")
    scores = {row["antecedent"]: row["freq"] for row in csv.DictReader(file.read_text("utf-8-sig").splitlines())}
    assert scores == {'["aisle=drink"]': "5", '["aisle=food"]': "5", '["item=bun"]': "3"}


def test_itemsets_from_a_file_their_baskets_and_changes(cli, tmp_path):
    (tmp_path / "asked.csv").write_text('items\n"{jam,tea}"\n{cake}\n')
    assert {"jam, tea 3 0.6", "cake 0 0"} <= cli(f"count @asked.csv {LINES}")
    assert {"2 rows", "3 bun, jam, tea", "4 bun, tea"} <= cli(f"supporting {LINES} --item bun --item tea")
    assert "tue bun 3 1 0 0 inf 0.1 0.1" in cli(f"compare {LINES} --by day --baseline mon --min-count 3")
