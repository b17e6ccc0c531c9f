# Each target first installs what it needs into $(VENV), and Java into .java if there is none.
PYTHON ?= python3
# Managed clusters run older Pythons, and the oldest libraries that we allow have wheels up to this one.
OLD_PYTHON ?= python3.11
VENV ?= .venv
OLD_VENV = $(VENV)-spark35
S3_VENV = $(VENV)-s3
OLDEST = 'pyspark==3.5.*' 'numpy==1.23.*' 'pyarrow==14.*' 'pandas==1.5.*' 'numba==0.57.*' setuptools

WITH_JAVA = JAVA_HOME="$$($(VENV)/bin/python scripts/find_java.py)" && export JAVA_HOME && unset SPARK_HOME &&
RUN = $(WITH_JAVA) PATH="$(abspath $(VENV))/bin:$$PATH"

.PHONY: demo test test-spark test-slow test-kernels test-connect test-cluster test-spark35 test-s3 test-old-executors \
	lint bench wheel-managed

demo: $(VENV)/.installed
	@$(RUN) spark-fim mine examples/bakery.csv --basket-col order --item-col product \
		--min-support 0.02 --min-confidence 0.5 --show 8 --engine spark

test: $(VENV)/.installed-dev
	$(RUN) pytest --numprocesses 2 --dist loadgroup $(ARGS)

test-spark: $(VENV)/.installed-dev
	$(RUN) pytest -m "not slow and not smoke" --runner spark --ignore tests/io $(ON_SPARK) $(ARGS)

test-slow: $(VENV)/.installed-dev test-s3
	$(RUN) pytest -m slow $(ARGS)
	$(RUN) pytest -m "not slow" --runner spark
	$(RUN) pytest -m slow -k fifty_dense --runner spark --spark local-cluster

test-kernels: $(VENV)/.installed-dev
	$(RUN) NUMBA_BOUNDSCHECK=1 pytest tests/kernels --ignore tests/kernels/test_cache.py

test-connect: $(VENV)/.installed-dev
	$(RUN) pytest -m "core and not slow" --runner spark --spark connect $(ARGS)

test-cluster: $(VENV)/.installed-dev
	$(RUN) pytest -m "core and not slow" --runner spark --spark local-cluster $(ARGS)

test-spark35: $(VENV)/.installed $(OLD_VENV)/.installed
	$(WITH_JAVA) PATH="$(abspath $(OLD_VENV))/bin:$$PATH" pytest -m "core and not slow" --runner both $(ARGS)

test-s3: $(VENV)/.installed-dev $(S3_VENV)/.installed
	$(RUN) pytest -m slow tests/slow/test_s3.py --s3-tools=$(S3_VENV) --runner both $(ARGS)
	$(RUN) pytest -m slow tests/slow/test_s3.py --s3-tools=$(S3_VENV) --runner spark --spark connect $(ARGS)

# A driver with the newest NumPy and PyArrow, and executors with the oldest that its Spark allows.
test-old-executors: $(VENV)-numpy1/.installed
	$(MAKE) test PYTHON=$(OLD_PYTHON) VENV=$(VENV)-numpy2 \
		ARGS='-m "core and not slow" --runner spark --executor-python=$(abspath $(VENV))-numpy1/bin/python $(ARGS)'

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(VENV)/.installed-bench
	$(RUN) python -m benchmarks $(ARGS)

# For Databricks, EMR and others that have a PySpark of their own, which pip must not replace.
wheel-managed:
	rm -rf build/managed && mkdir -p build/managed && cp -R README.md spark_fim build/managed
	sed '/^    "pyspark>=/d' pyproject.toml > build/managed/pyproject.toml
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist/managed build/managed

$(VENV)/bin/python $(S3_VENV)/bin/python:
	$(PYTHON) -m venv $(@D)/..

$(OLD_VENV)/bin/python $(VENV)-numpy1/bin/python:
	$(OLD_PYTHON) -m venv $(@D)/..

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable '.[$*]'
	@touch $@ $(VENV)/.installed

$(OLD_VENV)/.installed: pyproject.toml | $(OLD_VENV)/bin/python
	$(OLD_VENV)/bin/python -m pip install --quiet --editable . $(OLDEST) chispa hypothesis plotly psutil pytest
	@touch $@

# Spark gives executors its own PySpark.
$(VENV)-numpy1/.installed: pyproject.toml | $(VENV)-numpy1/bin/python
	$(@D)/bin/python -m pip install --quiet 'numpy==1.26.*' 'pyarrow==18.*' 'pandas==2.2.*' 'numba==0.60.*' rich
	$(@D)/bin/python -m pip install --quiet --no-deps --editable .
	@touch $@

# An S3 server, and AWS's own package that holds Hadoop's S3 client.
$(S3_VENV)/.installed: | $(S3_VENV)/bin/python
	$(@D)/bin/python -m pip install --quiet 'moto[server]'
	$(@D)/bin/python -m pip install --quiet --no-deps sagemaker-pyspark==1.4.5
	@touch $@
