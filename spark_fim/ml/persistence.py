"""Saving and loading in pyspark.ml's layout, on classic Spark and Connect, with our safe replacement."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import Any

from pyspark.ml.param import Params
from pyspark.ml.util import DefaultParamsReader, MLReader, MLWriter
from pyspark.sql import SparkSession

from spark_fim.errors import InputError
from spark_fim.result.commit import replacing
from spark_fim.result.loading import read_contents
from spark_fim.result.opening import Saved, open_saved
from spark_fim.result.result import Result, kept_apart
from spark_fim.result.saving import RESULT
from spark_fim.result.target import Kind, Target
from spark_fim.runners.choice import spark_runner

_METADATA = "metadata/part-00000"  # Where a Pipeline looks for the class of each of its stages.
_REPORT = f"result/{RESULT.manifest}"
_STAGE = Kind(
    "spark_fim ml stage",
    2,
    "stage.json",
    frozenset({"metadata", "result", "state"}),
    "write().overwrite()",
    texts=frozenset({_METADATA, _REPORT}),
)


def _session(owner: Any) -> SparkSession:
    return owner._sparkSession or SparkSession.active()


class Writer(MLWriter):
    def __init__(self, instance: Params, result: Result | None = None) -> None:
        super().__init__()
        self._instance, self._result = instance, result

    def save(self, path: str) -> None:
        """MLWriter's own overwrite deletes first, whatever is there, and needs the JVM."""
        spark, instance = _session(self), self._instance
        target = Target.at(spark_runner(spark), path, _STAGE)
        metadata = {
            "class": f"spark_fim.ml.{type(instance).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark.version,
            "uid": instance.uid,
            "paramMap": {param.name: value for param, value in instance._paramMap.items()},
            "defaultParamMap": {param.name: value for param, value in instance._defaultParamMap.items()},
        }
        target.check_outside(self._result.sources if self._result else ())
        with replacing(target, {}, overwrite=self.shouldOverwrite) as draft:
            draft.add_text(_METADATA, json.dumps(metadata))
            if self._result is not None:
                content = self._result.fill(draft, None, None, "parquet", inside="result/")
                draft.add_text(_REPORT, draft.manifest(RESULT, content, inside="result/"))


class Reader(MLReader[Any]):
    def __init__(self, class_name: str, build: Callable[..., Any]) -> None:
        super().__init__()
        self._class_name, self._build = class_name, build

    def load(self, path: str) -> Params:
        return open_saved(Target.at(spark_runner(_session(self)), path, _STAGE), self._read)

    def _read(self, saved: Saved) -> Params:
        metadata = json.loads(saved.read(_METADATA))
        if metadata["class"] != f"spark_fim.ml.{self._class_name}":
            raise InputError(f"{saved.target.shown} holds a {metadata['class']}. Load it with that class.")
        if self._class_name.endswith("Model"):
            # A Pipeline that overwrites itself deletes its folder before it asks its stages to save.
            contents = read_contents(saved.inside("result", RESULT.manifest))
            instance = self._build(kept_apart(saved.target.runner, contents))
        else:
            instance = self._build()
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        return instance
