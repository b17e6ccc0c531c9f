import pytest

slow_on_spark = pytest.mark.parametrize("fim", ["local", pytest.param("spark", marks=pytest.mark.slow)], indirect=True)
