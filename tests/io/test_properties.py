"""Random baskets in every layout and spelling: the answer is right, or it is a question."""

import csv
import io
import json
import random

import pytest

from spark_fim.io.questions import AmbiguousInputError
from tests.support import contents, examples

ITEMS = [
    ["tea", "jam", "bun", "whole milk", "Milk", "milk", "é", "茶"],
    ["salt, coarse", '6" pan', "Ben's", "a;b", "x|y", "7up", "#tag", "[new] tea", "2% milk", "back\\"],
    ["007", "7", "12", "3", "1", "25", "100", "9007199254740993"],
    ["A1", "A2", "B10", "C-3", "D_4", "85123A", "22423"],
]
KEY_NAMES = ["order", "Invoice No.", "a`b", "${x}", "TID", "Kunde"]
ITEM_NAMES = ["item", "milk 1.5%", "Artikel", "what was bought"]
FLAGS = [("1", "0"), ("TRUE", "FALSE"), ("yes", "no"), ("x", ""), ("1.0", "0.0"), ("2", "0")]


def ragged(draw, baskets, keys, names):
    return None, baskets, {"layout": "basket", "basket_col": []}


def padded(draw, baskets, keys, names):
    width = max(map(len, baskets))
    header = [f"Item {n + 1}" for n in range(width)]
    return header, [own + [""] * (width - len(own)) for own in baskets], {"layout": "basket", "basket_col": []}


def keyed(draw, baskets, keys, names):
    header, lines, _ = draw.choice([ragged, padded])(draw, baskets, keys, names)
    lines = [[key, *own] for key, own in zip(keys, lines, strict=True)]
    return [names[0], *(header or names[1:])], lines, {"layout": "basket", "basket_col": 0}


def long(draw, baskets, keys, names):
    lines = [[key, item, str(draw.randint(1, 5))] for key, own in zip(keys, baskets, strict=True) for item in own]
    lines, width = draw.choice([lines, draw.sample(lines, len(lines))]), draw.choice([2, 3])
    return [*names, "qty"][:width], [line[:width] for line in lines], {"basket_col": 0, "item_col": 1}


def onehot(draw, baskets, keys, names):
    items, (yes, no), start = sorted({i for own in baskets for i in own}), draw.choice(FLAGS), draw.choice([0, 1])
    lines = [[key, *(yes if item in own else no for item in items)] for key, own in zip(keys, baskets, strict=True)]
    options = {"layout": "onehot", "basket_col": [0][start:], "quantities": True, "header": True}
    return [names[0], *items][start:], [line[start:] for line in lines], options


def in_one_cell(draw, baskets, keys, names):
    used = "".join(item for own in baskets for item in own)
    between = draw.choice([sep for sep in (",", ";", "|", " + ") if sep not in used])
    spell, options = draw.choice([(str, {}), (json.dumps, {}), (between.join, {"item_sep": between})])
    start = draw.choice([0, 1]) if between != " + " else 0
    lines = [[key, spell(own)][start:] for key, own in zip(keys, baskets, strict=True)]
    return names[start:], lines, {"items_col": 1 - start} | options


def attributes(draw, baskets, keys, names):
    lines = [[own[0], own[-1]] for own in baskets]
    baskets[:] = [[f"{name}={value}" for name, value in zip(names, line, strict=True)] for line in lines]
    return names, lines, {"layout": "attributes", "header": True}


pytestmark = pytest.mark.filterwarnings("ignore:Some items differ only")
LAYOUTS = [ragged, padded, keyed, long, onehot, in_one_cell, attributes]


def written(layout, seed):
    """The text, all the options that describe it, and its baskets."""
    draw = random.Random(f"{layout.__name__} {seed}")
    items, count = draw.choice(ITEMS), draw.choice([12, 40])
    baskets = [draw.sample(items, draw.randint(1, 4)) for _ in range(count)]
    key = draw.choice(["{}", "T{}", "10{:03}", "customer {}"])
    keys = [key.format(n + 1) for n in range(count)]
    header, lines, options = layout(draw, baskets, keys, [draw.choice(KEY_NAMES), draw.choice(ITEM_NAMES)])
    has_header = bool(header) and (options.get("header") or draw.random() < 0.6)
    title = [["Sales in May"], []] * (draw.random() < 0.2)
    text, sep = io.StringIO(), draw.choice(",,;\t|")
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=sep, quoting=quoting, lineterminator=draw.choice(["\n", "\r\n"]))
    writer.writerows(title + [header] * has_header + lines)
    options |= {"sep": sep, "header": has_header, "skip_rows": len(title) // 2}
    return "\ufeff" * (draw.random() < 0.2) + text.getvalue(), options, sorted(map(sorted, baskets))


def check(fim, save, layout, seeds):
    for seed in seeds:
        text, options, expected = written(layout, seed)
        path = save(text)
        assert contents(fim.read_baskets(path, **options)) == expected, (seed, text)
        try:
            unaided = fim.read_baskets(path)
        except AmbiguousInputError:
            continue
        assert contents(unaided) == expected, (seed, text)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_right_or_a_question(fim, save, layout):
    check(fim, save, layout, examples(fim, local=40, spark=1))


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_right_or_a_question_at_length(fim, save, layout):
    check(fim, save, layout, examples(fim, local=600, spark=10))
