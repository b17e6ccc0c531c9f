import os
import subprocess
import sys
import zipfile

import pytest

from spark_fim.kernels.cache import is_private
from tests.support import ROOT

SCRIPT = """
import numpy as np
from spark_fim.kernels import sets
assert sets.group_rows(np.array([1, 0, 1]), 2)[1].tolist() == [1, 0, 2]
print(sets.__file__, sum(sets._group_rows.compiled.stats.cache_hits.values()))
"""


def run_kernel(folder, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "SPARK_FIM_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    source, hits = done.stdout.split()
    return source, int(hits)


def test_kernels_are_cached_from_a_zip_with_no_usable_home(tmp_path):
    with zipfile.ZipFile(tmp_path / "spark_fim.whl", "w") as archive:
        for file in (ROOT / "spark_fim").rglob("*.py"):
            archive.write(file, file.relative_to(ROOT))
    variables = {"PYTHONPATH": str(tmp_path / "spark_fim.whl"), "HOME": os.devnull, "TMPDIR": str(tmp_path)}
    source, hits = run_kernel(tmp_path, **variables)
    assert "spark_fim.whl" in source
    assert (hits, run_kernel(tmp_path, **variables)[1]) == (0, 1)


def test_a_cache_that_others_can_write_is_not_read(tmp_path):
    cache = tmp_path / "cache"
    variables = {"SPARK_FIM_CACHE_DIR": str(cache), "HOME": os.devnull, "TMPDIR": str(tmp_path)}
    run_kernel(tmp_path, **variables)
    assert list(cache.iterdir())
    cache.chmod(0o777)
    assert run_kernel(tmp_path, **variables)[1] == 0


@pytest.mark.parametrize(
    ("parent_mode", "own_mode", "expected"),
    [(0o755, 0o700, True), (0o1777, 0o700, True), (0o777, 0o700, False), (0o755, 0o770, False), (0o755, 0o1777, False)],
)
def test_a_folder_is_private_only_if_its_parents_guard_it(tmp_path, parent_mode, own_mode, expected):
    folder = tmp_path / "parent" / "own"
    folder.mkdir(parents=True)
    folder.parent.chmod(parent_mode)
    folder.chmod(own_mode)
    assert is_private(folder) == expected


def test_the_jobs_of_compile_call_every_kernel():
    script = """
from spark_fim import compiling
compiling.exercise()
print([name for name, kernel in compiling.KERNELS.items() if not kernel.compiled.signatures])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


@pytest.mark.slow
def test_after_compile_a_run_with_an_empty_home_compiles_nothing(tmp_path):
    def run(script, home):
        (tmp_path / home).mkdir()
        variables = {k: v for k, v in os.environ.items() if k != "SPARK_FIM_CACHE_DIR"} | {"HOME": str(tmp_path / home)}
        prelude = f"import sys, sysconfig; sysconfig.get_paths(); sys.prefix = {str(tmp_path / 'env')!r}\n"
        subprocess.run([sys.executable, "-c", prelude + script], env=variables, check=True)

    run("from spark_fim.cli import main; sys.exit(main(['compile']))", "builder")
    run("from spark_fim import compiling; compiling.exercise()", "user")
    assert list((tmp_path / "user").rglob("spark_fim.*")) == []
