"""Each question that a reader can ask, and the baskets that its advice gives."""

import pandas as pd
import pytest

import spark_fim
from tests.io.asking import advised, baskets, question
from tests.support import contents

LONG = {"basket_col": "order", "item_col": "item"}
BASKET, ONEHOT, ATTRIBUTES = ({"layout": name} for name in ("basket", "onehot", "attributes"))

SPARSE = "".join(f"milk,bread\nbread,rare{n},eggs,milk\nonly{n}\neggs,milk,tea\n" for n in range(15))
FROM_SPARSE = SPARSE.replace(",", "+")
REMARKS = "tea,jam,paid\ntea,open\njam,bun,tea,paid\n" * 4

LIKELIEST = {
    "a title above rare items": ("Sales report\n" + SPARSE, {}, FROM_SPARSE),
    "a small title above rare items": ("verkauf\n" + SPARSE, {}, FROM_SPARSE),
    "a title like the items": ("Sales report\n" + SPARSE.title(), {}, FROM_SPARSE.title()),
    "a title that names an item": ("Sales of milk\n" + SPARSE.replace(",", " "), {"sep": " "}, FROM_SPARSE),
    "names in files joined end to end": ("item1,item2\na,b\nb\nitem1,item2\na", {}, "a+b b a"),
    "a remark on each line": (REMARKS, {}, "tea+jam tea jam+bun+tea " * 4),
    "a shop before each basket": ("north,tea,jam\nsouth,tea\n" * 10, {}, "tea+jam tea " * 10),
    "one quoted cell a row": ('"tea,jam"\n"jam,tea,bun"\n"tea"', {}, "tea+jam jam+tea+bun tea"),
    "a key and a quoted cell": ('tid,items\n1,"tea,jam"\n2,"jam,tea"', {}, "tea+jam tea+jam"),
    "a text column": ("tid,all\n1,tea;jam\n2,tea", {"items_col": "all"}, "tea+jam tea"),
    "two columns of lists": ('if,then\n"[""a""]","[""b""]"\n"[""c""]","[""b""]"', {}, "a c"),
    "row numbers": ("1,2,3\n2,3\n3,1,2,5\n4,5", {}, "2+3 3 1+2+5 5"),
    "row numbers and spaces": ("1 2 3\n2 3\n3 1 2 5\n4 5", {}, "2+3 3 1+2+5 5"),
    "sizes": ("n,Item 1,Item 2\n2,tea,jam\n1,tea,", {}, "tea+jam tea"),
    "sizes, with the layout": ("n,Item 1,Item 2\n2,tea,jam\n1,tea,", BASKET | {"header": True}, "tea+jam tea"),
    "ragged with a key": ("T1,tea,jam\nT2,tea\nT3,bun,jam,tea", {}, "tea+jam tea bun+jam+tea"),
    "ragged under a short header": ("tid,items\n7,tea,jam\n9,tea\n12,bun,jam,tea", {}, "tea+jam tea bun+jam+tea"),
    "a key and a colon": ("T1: tea, jam\nT2: tea\nT3: bun, jam", {}, "tea+jam tea bun+jam"),
    "a padded header": ("itemList,,\ntea,jam,\ntea,,\ntea,jam,bun", {}, "tea+jam tea tea+jam+bun"),
    "numbered names": ("item1,item2,item3\na,b,\nb,,\n", {}, "a+b b"),
    "a title": ("Sales in May\ntea,jam\ntea\njam,bun,tea", {}, "tea+jam tea jam+bun+tea"),
    "a title of two lines": ("Sales\nMay\ntea,jam\ntea\njam,bun,tea", {}, "tea+jam tea jam+bun+tea"),
    "a title and no header": ("Sales\nann,tea\nbo,jam", {"basket_col": 0, "item_col": 1, "header": False}, "tea jam"),
    "order lines": ("order,item,qty\n1,tea,2\n1,jam,1\n2,tea,1", {}, "tea+jam tea"),
    "order lines and spaces": ("1 tea\n1 jam\n2 tea\n3 bun", {}, "tea+jam tea bun"),
    "a customer's days": ("member,date,item\n1,1 May,a\n1,2 May,b\n2,1 May,a\n1,1 May,c", {}, "a+c b a"),
    "a header or not": ("who,what\nann,tea\nbo,jam", {"basket_col": 0, "item_col": 1}, "tea jam"),
    "units": ("order,item,qty\nno.,name,pcs\n1,tea,2\n1,jam,1\n2,tea,1", LONG, "tea+jam tea"),
    "two separators": ("a,b;c\nd;e,f,g;h\na,d\n", {}, "a+b;c d;e+f+g;h a+d"),
    "R's padding": ("V1,V2,V3\ntea,jam,NA\ntea,NA,NA\nbun,jam,tea", {}, "tea+jam tea bun+jam+tea"),
    "one-hot with no header": ("1,0\n1,1\n1,0", {}, "_c0 _c0+_c1 _c0"),
    "quantities": ("tea,jam\n2,1\n0,1\n1,0", {}, "tea+jam jam tea"),
    "a later key": ("tea,who,jam\n1,ann,0\n1,bo,1", ONEHOT, "tea tea+jam"),
    "a later numeric key": ("tea,till,jam\n1,17,0\n1,12,1", ONEHOT, "tea tea+jam"),
    "a column beside the items": ("id,Item 1,Item 2,note\n1,tea,jam,ok", BASKET | {"basket_col": "id"}, "tea+jam"),
    "lists with semicolons": ("{tea;jam}\n{tea}", {}, "tea+jam tea"),
    "words in a cell": ("1;tea jam\n2;tea\n3;jam bun tea\n4;bun jam", {}, "tea+jam tea jam+bun+tea bun+jam"),
    "a last cell that counts": ("a,b,1\na,2\nb,3\na,b,4", {}, "a+b+1 a+2 b+3 a+b+4"),
    "a last row like a sum": ("a,b\n1,0\n1,1\n0,0\n2,1", ONEHOT, "a a+b + a+b"),
    "a missing answer": ("smoker,cough\nyes,?\nno,yes", ATTRIBUTES, "smoker=yes smoker=no+cough=yes"),
}


@pytest.mark.parametrize("name", LIKELIEST)
def test_the_first_advice_gives_the_right_baskets(fim, save, name):
    text, options, expected = LIKELIEST[name]
    assert advised(fim, save(text), **options) == baskets(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("one quoted cell a row", "tea,jam jam,tea,bun tea"),
        ("two columns of lists", "b b"),
        ("row numbers", "1+2+3 2+3 3+1+2+5 4+5"),
        ("a small title above rare items", "verkauf " + FROM_SPARSE),
        ("a padded header", "itemList tea+jam tea tea+jam+bun"),
        ("a title and no header", "tea jam"),
        ("a header or not", "what tea jam"),
        ("units", "name tea+jam tea"),
        ("a later numeric key", "tea+till tea+till+jam"),
        ("a missing answer", "smoker=yes+cough=? smoker=no+cough=yes"),
    ],
)
@pytest.mark.filterwarnings("ignore::spark_fim.FimWarning")
def test_the_last_advice_gives_the_other_reading(fim, save, name, expected):
    text, options, _ = LIKELIEST[name]
    assert advised(fim, save(text), -1, **options) == baskets(expected)


def test_a_first_basket_of_a_rare_code_is_no_title(read):
    assert read("only99\n" + SPARSE) == baskets("only99 " + FROM_SPARSE)


@pytest.mark.core
def test_a_question_spells_the_options_and_shows_the_baskets(fim, save):
    message = str(question(fim, save(LIKELIEST["order lines"][0])))
    assert message.splitlines()[:4] == [
        "The layout is ambiguous: the rows form a table (order, item, qty). Add the options that fit:",
        "- one item a row:",
        "    --basket-col order --item-col item  (basket_col=['order'], item_col='item')",
        "    gives ['jam', 'tea'] ['tea']",
    ]


def test_a_survey_is_offered_both_ways(fim):
    survey = fim.table({"smoker": ["yes", "no", "yes"], "cough": ["no", "yes", "yes"]})
    assert [reading.options for reading in question(fim, survey).readings[:2]] == [ONEHOT, ATTRIBUTES]
    assert advised(fim, survey, 1) == baskets("smoker=yes+cough=no smoker=no+cough=yes smoker=yes+cough=yes")


def test_tables_are_asked_about_as_text_is(fim):
    assert advised(fim, fim.table({"order": [1, 1, 2], "sku": ["a", "b", "a"]})) == baskets("a+b a")
    sized = fim.table({"n": [2, 1], "Item 1": ["tea", "tea"], "Item 2": ["jam", None]})
    assert advised(fim, sized, **BASKET) == baskets("tea+jam tea")
    assert advised(fim, [[1, 0, 1], [0, 1, 1]]) == baskets("0+2 1+2")


def test_a_first_basket_that_pandas_took_for_a_header(fim, save):
    with pytest.raises(spark_fim.InputError, match="header=None"):
        fim.read_baskets(pd.read_csv(save("tea,jam\njam,tea\ntea")), **BASKET)
    frame = pd.read_csv(save("tea,jam\njam,tea\ntea"), header=None)
    assert contents(fim.read_baskets(frame, **BASKET)) == baskets("tea+jam tea+jam tea")


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ([["a"]], {"sep": ";"}),
        ([["a"]], {"header": True}),
        ([["a"]], {"encoding": "cp1252"}),
        ([["a"]], {"item_sep": ";"}),
        ([["a"]], {"missing": "NA"}),
        ("a,b\nb", {"sheet": "May"}),
        ("a,b\nb", {"units_row": True}),
        ("a,b\nb", {"item_sep": ";"}),
        ("order,item\n1,a", LONG | {"item_sep": ";"}),
        ("order,item\n1,a", LONG | {"bins": {"order": 2}}),
        ("order,item\n1,a", LONG | {"span_folders": True}),
        ("order,item\n1,a", {"basket_col": "order", "bins": {"order": 2}}),
        ("a,b\n1,0", BASKET | {"quantities": True}),
    ],
)
def test_an_option_with_no_effect_is_an_error(fim, save, source, options):
    with pytest.raises(spark_fim.InputError, match=r"has no effect|goes only with"):
        fim.read_baskets(save(source) if isinstance(source, str) else source, **options)
