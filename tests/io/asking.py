import pytest

from spark_fim.io.questions import AmbiguousInputError
from tests.support import contents


def baskets(text):
    """Baskets are separated by spaces, and their items by plus signs."""
    return sorted(sorted(filter(None, basket.split("+"))) for basket in text.split())


def question(fim, source, **options):
    with pytest.raises(AmbiguousInputError) as asked:
        fim.read_baskets(source, **options)
    return asked.value


def advised(fim, source, turn=0, **options):
    """The baskets that one of the question's readings gives."""
    reading = question(fim, source, **options).readings[turn]
    found = contents(fim.read_baskets(source, **options | reading.options))
    assert all(sorted(shown) in found for shown in reading.baskets)
    return found
