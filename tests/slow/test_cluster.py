"""Rehearses docker-compose.yml without Docker: its commands start a real cluster on loopback."""

import json
import os
import re
import shlex
import shutil
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import spark_fim as fim
import spark_fim.local
from tests.conftest import free_port
from tests.slow.fault_driver import OPTIONS, PASSES, digest
from tests.slow.processes import run, started, wait_for
from tests.support import D_AT_2, ROOT, D, found, words

yaml = pytest.importorskip("yaml")
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_ports_stay_on_loopback_and_nothing_runs_as_root():
    assert all(port.startswith("127.0.0.1:") for service in SERVICES.values() for port in service.get("ports", []))
    assert {service["user"] for service in SERVICES.values()} == {"1000:1000"}


@pytest.mark.slow
def test_docker_accepts_the_file():
    if not shutil.which("docker") or run(["docker", "compose", "version"]).returncode:
        pytest.skip("needs the docker compose client")
    done = run(["docker", "compose", "--profile", "submit", "config", "--services"])
    assert sorted(done.stdout.split()) == ["master", "submit", "worker"], done.stderr


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    ports = {"7077": free_port(), "8080": free_port()}
    variables = {"SPARK_CONF_DIR": str(ROOT / "conf"), "HOME": os.devnull, "TMPDIR": str(folder)}

    def here(command):
        """A command of the file, with its host names, ports and folders moved to this machine."""
        text = shlex.join(command[1:]) if isinstance(command, list) else command
        text = re.sub(r"\$\{(\w+):-(\w+)\}", lambda use: {"WORKER_MEMORY": "1500m"}.get(use[1], use[2]), text)
        text = re.sub(r"(?<=//)(master|localhost)|(?<=--host )master", "127.0.0.1", text)
        text = re.sub(r"\b(7077|8080|8081)\b", lambda port: str(ports[port[0]]), text)
        return shlex.split(text.replace("/tmp/spark-work", f"{folder}/work-{ports.get('8081')}"))

    with ExitStack() as stack:

        def start(name, log):
            command = here(SERVICES[name]["command"])
            process = stack.enter_context(started(command, folder / log, **variables, PYTHONPATH=""))
            wait_for(lambda: run(here(SERVICES[name]["healthcheck"]["test"])).returncode == 0, pause=1)
            return process

        start("master", "master.log")
        workers = []
        for number in range(SERVICES["worker"]["deploy"]["replicas"]):
            ports["8081"] = free_port()
            workers.append(start("worker", f"worker-{number}.log"))

        def submit(*arguments):
            command = [
                *here(SERVICES["submit"]["entrypoint"]),
                "--conf",
                "spark.ui.enabled=false",
                *map(str, arguments),
            ]
            done = run(command, **variables)
            assert done.returncode == 0, done.stderr[-2000:] + done.stdout[-6000:]  # Python's traceback is in stdout.
            assert "\x1b" not in done.stdout + done.stderr
            return done

        yield SimpleNamespace(
            submit=submit, workers=workers, folder=folder, master=f"spark://127.0.0.1:{ports['7077']}"
        )


@pytest.mark.slow
def test_the_jobs(spark, cluster, tmp_path):
    with zipfile.ZipFile(tmp_path / "spark_fim.zip", "w") as archive:
        for file in (ROOT / "spark_fim").rglob("*.py"):
            archive.write(file, file.relative_to(ROOT))
    bakery = ROOT / "examples" / "bakery.csv"
    expected = found(fim.mine(fim.read_baskets(spark, bakery, basket_col="order", item_col="product"), 0.02))
    for job, launcher_flags in (("son", []), ("pcy", ["--py-files", tmp_path / "spark_fim.zip"]), ("toivonen", [])):
        command = shlex.split(SERVICES["submit"]["command"].replace("son", job))
        done = cluster.submit(*launcher_flags, *command, bakery, "--output", tmp_path / "out", "--master", "local[1]")
        assert "spark-fim pack" in done.stderr
        loaded = fim.load(spark, tmp_path / "out")
        assert (loaded.report.algorithm, found(loaded)) == (job, expected)
    done = cluster.submit("jobs/command.py", "rules", tmp_path / "out", "--min-confidence", "0.5")
    assert f"{loaded.rules(0.5).count()} rules" in done.stdout.splitlines()
    # The launcher's master stood, and the executors, which have no HOME, cached their kernels elsewhere.
    assert (cluster.folder / "master.log").read_text().count("Registered app") == 4
    assert list(cluster.folder.glob("spark_fim-*/spark_fim.kernels.*"))
    assert "-Xmx1500M" in (cluster.folder / "worker-0.log").read_text()


@pytest.mark.slow
def test_the_packed_environment_recipe_runs_as_written(cluster, tmp_path):
    page = (ROOT / "docs" / "deployment.md").read_text()
    recipe = next(block for block in re.findall("```sh\n(.*?)```", page, re.DOTALL) if "venv-pack" in block)
    shutil.copytree(
        ROOT, clone := tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "benchmarks", "build", "dist")
    )
    (source := tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))
    variables = {"MASTER": cluster.master, "INPUT": str(source), "OUTPUT": str(tmp_path / "out"), "PYTHONPATH": ""}
    variables["SPARK_CONF_DIR"] = str(ROOT / "conf")

    def run_lines(lines):
        return run(["bash", "-e", "-c", f"cd {shlex.quote(str(clone))}\n{lines}"], **variables)

    done = run_lines(recipe)
    assert done.returncode == 0, done.stderr[-4000:]
    assert words(spark_fim.local.load(tmp_path / "out")).items() >= D_AT_2.items()

    # The workers' own Python has the libraries and lacks the package.
    shutil.copytree(clone / "env", bare := tmp_path / "bare", symlinks=True, copy_function=os.link)
    shutil.rmtree(next(bare.glob("lib/*/site-packages/spark_fim")))
    done = run_lines(recipe[recipe.index("spark-submit") :].replace("=./env/", f"={bare}/").rstrip() + " --overwrite")
    assert "No module named 'spark_fim'. Install spark_fim" in done.stderr, done.stderr[-4000:]


@pytest.mark.slow
def test_answers_stay_exact_when_executors_and_workers_are_killed_under_speculation(spark, cluster, tmp_path):
    baskets = fim.generate(spark, 200_000)
    lines = baskets.selectExpr("monotonically_increasing_id() AS id", "items").selectExpr(
        "id", "explode(items) AS item"
    )
    lines.repartition(4).write.parquet(str(tmp_path / "lines"))
    eager_speculation = {
        "": "true",
        ".quantile": "0.01",
        ".multiplier": "0.1",
        ".minTaskRuntime": "1ms",
        ".interval": "50ms",
    }
    flags = [
        word for name, value in eager_speculation.items() for word in ("--conf", f"spark.speculation{name}={value}")
    ]
    flags += ["--conf", "spark.shuffle.io.maxRetries=0", "--conf", "spark.sql.adaptive.enabled=false"]
    driver = ROOT / "tests" / "slow" / "fault_driver.py"
    done = cluster.submit(*flags, driver, tmp_path / "lines", *(worker.pid for worker in cluster.workers))

    outcomes = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    expected = digest(fim.mine(baskets, **OPTIONS))
    assert len(outcomes) == sum(len(steps) + 1 for steps in PASSES.values())
    assert [each for each in outcomes if not each["killed"] or each["digest"] != expected] == []
