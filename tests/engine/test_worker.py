import sys

import pytest

from spark_fim.engine.stage import Stage
from spark_fim.engine.worker import link_to_jvm


@pytest.mark.core
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no worker daemon")
def test_a_task_finds_its_socket(spark):
    """If a new PySpark moves it, every small job is 40 ms slower and nothing else shows why."""
    assert Stage.of(spark, [], 1).then(lambda _: [link_to_jvm() is not None]).collect() == [True]


def test_the_driver_has_none():
    assert link_to_jvm() is None
