import pytest

from tests.support import contents


@pytest.fixture
def save(tmp_path):
    def saver(content, name="data.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saver


@pytest.fixture
def read(fim, save):
    return lambda content, name="data.csv", **options: contents(fim.read_baskets(save(content, name), **options))
