"""MLlib's parameters for FPGrowth, and ours."""

from __future__ import annotations

from typing import Any, TypeVar

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasPredictionCol

Self = TypeVar("Self", bound="FPGrowthParams")


def _param(name: str, doc: str, converter: Any) -> Param[Any]:
    return Param(Params._dummy(), name, doc, typeConverter=converter)


class FPGrowthParams(HasPredictionCol):
    itemsCol = _param("itemsCol", "items column name", TypeConverters.toString)
    minSupport = _param(
        "minSupport", "the least share of baskets that hold an itemset, in [0, 1]", TypeConverters.toFloat
    )
    minConfidence = _param("minConfidence", "the least confidence of a rule, in [0, 1]", TypeConverters.toFloat)
    numPartitions = _param("numPartitions", "tasks to mine with; by default, the cluster's cores", TypeConverters.toInt)
    maxLength = _param("maxLength", "the most items in an itemset; by default, any number", TypeConverters.toInt)
    maxItemsets = _param("maxItemsets", "more itemsets than this are an error", TypeConverters.toInt)
    algorithm = _param("algorithm", "a name that spark_fim.mine takes", TypeConverters.toString)
    checkpointDir = _param("checkpointDir", "a folder for working files, in place of persist", TypeConverters.toString)

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            minSupport=0.3, minConfidence=0.8, itemsCol="items", predictionCol="prediction", algorithm="auto"
        )

    def _setGiven(self: Self, **values: Any) -> Self:
        return self._set(**{name: value for name, value in values.items() if value is not None})

    def _ifSet(self, param: Param[Any]) -> Any:
        return self.getOrDefault(param) if self.isDefined(param) else None

    def getItemsCol(self) -> str:
        return self.getOrDefault(self.itemsCol)

    def getMinSupport(self) -> float:
        return self.getOrDefault(self.minSupport)

    def getMinConfidence(self) -> float:
        return self.getOrDefault(self.minConfidence)

    def getNumPartitions(self) -> int:
        return self.getOrDefault(self.numPartitions)

    def getMaxLength(self) -> int | None:
        return self._ifSet(self.maxLength)

    def getMaxItemsets(self) -> int | None:
        return self._ifSet(self.maxItemsets)

    def getAlgorithm(self) -> str:
        return self.getOrDefault(self.algorithm)

    def getCheckpointDir(self) -> str | None:
        return self._ifSet(self.checkpointDir)

    def setItemsCol(self: Self, value: str) -> Self:
        return self._set(itemsCol=value)

    def setMinConfidence(self: Self, value: float) -> Self:
        return self._set(minConfidence=value)

    def setPredictionCol(self: Self, value: str) -> Self:
        return self._set(predictionCol=value)
