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
from spark_fim.result.commit import Kind, Target
from spark_fim.result.result import Result, load

FORMAT_VERSION = 1
_STAGE = Kind("spark_fim ml stage", "stage.json", frozenset({"metadata", "result"}), "write().overwrite()")
_METADATA = "metadata/part-00000"  # Where a Pipeline looks for the class of each of its stages.


def _session(owner: Any) -> SparkSession:
    return owner._sparkSession or SparkSession.active()


class Writer(MLWriter):
    def __init__(self, instance: Params, result: Result | None = None) -> None:
        super().__init__()
        self._instance, self._result = instance, result

    def save(self, path: str) -> None:
        """MLWriter's own overwrite deletes first, whatever is there, and needs the JVM."""
        spark, instance = _session(self), self._instance
        target = Target.at(spark, str(path), _STAGE)
        target.check(overwrite=self.shouldOverwrite)
        metadata = {
            "class": f"spark_fim.ml.{type(instance).__name__}",
            "timestamp": round(time.time() * 1000),
            "sparkVersion": spark.version,
            "uid": instance.uid,
            "paramMap": {param.name: value for param, value in instance._paramMap.items()},
            "defaultParamMap": {param.name: value for param, value in instance._defaultParamMap.items()},
        }
        if self._result is not None:
            self._result.check_outside(target)
        with target.replacing({"format_version": FORMAT_VERSION}) as folder:
            target.files.make_folder(f"{folder}/metadata")
            target.files.write(f"{folder}/{_METADATA}", json.dumps(metadata).encode())
            if self._result is not None:
                self._result.save(f"{folder}/result")


class Reader(MLReader[Any]):
    def __init__(self, class_name: str, build: Callable[..., Any]) -> None:
        super().__init__()
        self._class_name, self._build = class_name, build

    def load(self, path: str) -> Params:
        spark = _session(self)
        target = Target.at(spark, str(path), _STAGE)
        folder, _ = target.open(FORMAT_VERSION)
        metadata = json.loads(target.files.read(f"{folder}/{_METADATA}"))
        if metadata["class"] != f"spark_fim.ml.{self._class_name}":
            raise InputError(f"{target.shown} holds a {metadata['class']}. Load it with that class.")
        has_result = target.files.exists(f"{folder}/result")
        instance = self._build(load(spark, f"{folder}/result")) if has_result else self._build()
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        return instance
