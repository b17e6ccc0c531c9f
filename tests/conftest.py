"""The `fim` fixture is each front door in turn. Spark runs the tests marked `smoke`, or with `--runner spark` all."""

import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.doors import LocalDoor, SparkDoor, shuffle_arrivals
from tests.slow.object_store import object_store
from tests.support import SHARED_DATA

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--spark", choices=["local", "local-cluster", "connect"], default="local")
    parser.addoption("--s3-tools", help="an environment with moto and Hadoop's S3 client, as `make test-s3` makes")
    parser.addoption("--executor-python", help="default: this one")
    parser.addoption("--runner", choices=["local", "spark", "both"], help="default: local, and Spark for `smoke`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    wanted, kept, dropped = config.getoption("--runner"), [], []
    for item in items:
        if item.get_closest_marker("shared_data") and not SHARED_DATA.is_dir():
            item.add_marker(pytest.mark.skip(reason=f"the public data is not in {SHARED_DATA}"))
        door = getattr(item, "callspec", None) and item.callspec.params.get("fim")
        runner = door or ("spark" if "spark" in item.fixturenames else "local")
        if runner == "spark":  # So that only one process starts a JVM.
            item.add_marker(pytest.mark.xdist_group("spark"))
        is_usual = runner == "local" or item.get_closest_marker("smoke") or item.get_closest_marker("slow")
        (kept if wanted in (runner, "both") or (wanted is None and is_usual) else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session", params=["local", "spark"])
def fim(request):
    return LocalDoor() if request.param == "local" else SparkDoor(request.getfixturevalue("spark"))


@pytest.fixture
def arrivals(monkeypatch):
    """`arrivals(seed)` permutes what each task receives and the driver collects, as a cluster may."""
    return lambda seed: shuffle_arrivals(monkeypatch, seed)


@pytest.fixture(scope="session")
def s3(request, tmp_path_factory):
    if not (tools := request.config.getoption("--s3-tools")):
        pytest.skip("run with `make test-s3`")
    with object_store(Path(tools).absolute(), free_port(), tmp_path_factory.mktemp("s3")) as store:
        yield store


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    from pyspark.sql import SparkSession

    kind = request.config.getoption("--spark")
    folder = tmp_path_factory.mktemp("spark")
    config = {
        "spark.driver.memory": "3g",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:TieredStopAtLevel=1",
        "spark.log.level": "ERROR",
        "spark.python.unix.domain.socket.enabled": "true",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if request.config.getoption("--s3-tools"):
        config |= request.getfixturevalue("s3").spark_settings
    os.environ["PYSPARK_PYTHON"] = request.config.getoption("--executor-python") or sys.executable
    builder = SparkSession.builder.appName("spark_fim tests")
    if kind == "connect":
        builder = builder.remote("local[2]")
        config["spark.connect.grpc.binding.address"] = "127.0.0.1"
    else:
        builder = builder.master("local[2]" if kind == "local" else "local-cluster[2,1,1024]")
        os.environ["SPARK_WORKER_DIR"] = str(folder / "work")
    for name, value in config.items():
        builder = builder.config(name, value)
    session = builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def classic(spark):
    """The session, for tests that need the JVM."""
    if "_sc" not in vars(spark):
        pytest.skip("needs classic Spark")
    return spark
