import pyarrow as pa
import pytest

from spark_fim import FimWarning
from spark_fim.encoding.lookalikes import notes_on_lookalikes


@pytest.mark.parametrize(
    "other",
    [
        "Café au lait",
        "cafe\u0301 au lait",
        "café\u00a0au  lait",
        " café au lait ",
        "café au lait.",
        "\uff43afé au lait",
    ],
)
def test_spellings_of_one_name(other):
    (note,) = notes_on_lookalikes(pa.array(["café au lait", "tea", other]))
    assert repr(other) in note
    assert "tea" not in note


@pytest.mark.parametrize(
    "items", [["a", "A"], ["007", "7", "100"], ["cafe", "café"], [1, 2], pa.array([], pa.string())]
)
def test_items_that_plainly_differ(items):
    assert notes_on_lookalikes(pa.array(items)) == []


def test_a_hierarchy_that_spells_an_item_otherwise_is_reported(fim):
    aisles = fim.table({"item": ["cafe\u0301", "Tea", "jam"], "aisle": ["drink", "drink", "food"]})
    with pytest.warns(FimWarning, match="'item=café' as 'item=cafe\u0301'; 'item=tea' as 'item=Tea'. If"):
        fim.mine([["café", "tea", "jam", "bun"]], min_count=1, hierarchy=aisles)
