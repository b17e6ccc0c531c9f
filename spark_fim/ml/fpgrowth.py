"""FPGrowth and FPGrowthModel with MLlib's interface. docs/migrating.md lists the deliberate differences."""

from __future__ import annotations

from pyspark.ml import Estimator, Model
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame

from spark_fim.algorithms.query import DEFAULT_MAX_ITEMSETS
from spark_fim.encoding.columns import Columns
from spark_fim.errors import check_between, check_whole
from spark_fim.kernels.search_state import NO_LIMIT
from spark_fim.mining import mine
from spark_fim.ml.params import FPGrowthParams
from spark_fim.ml.persistence import Reader, Writer
from spark_fim.result.result import Result
from spark_fim.rules.criteria import Criteria
from spark_fim.rules.recommendation import add_offers, read_rules
from spark_fim.runners.choice import session_of, spark_runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings


class FPGrowthModel(Model, FPGrowthParams, MLReadable["FPGrowthModel"], MLWritable):
    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result
        """The spark_fim result, with its report, further measures and `unpersist`."""
        self._rules: dict[float, Table] = {}

    @property
    def freqItemsets(self) -> DataFrame:
        """DataFrame[items, freq]."""
        return self.result.runner.table_out(self.result.contents.itemsets.select(["items", "freq"]))

    @property
    def associationRules(self) -> DataFrame:
        """DataFrame[antecedent, consequent, confidence, lift, support], at the current minConfidence."""
        columns = ["antecedent", "consequent", "confidence", "lift", "support"]
        return self.result.runner.table_out(self._currentRules().select(columns))

    def _currentRules(self) -> Table:
        confidence = self.getMinConfidence()
        if confidence not in self._rules:
            self._rules[confidence] = self.result.find_rules(Criteria(confidence))
        return self._rules[confidence]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        """Add the consequents of every rule that applies, most confident first."""
        runner = spark_runner(session_of([dataset]))
        baskets = runner.table_in(dataset)
        columns = Columns.of(baskets.schema, self.getItemsCol())
        matcher = read_rules(self._currentRules(), [], baskets, columns, "confidence", None)
        return runner.table_out(add_offers(baskets, columns, matcher, self.getPredictionCol(), NO_LIMIT, explain=False))

    def write(self) -> Writer:
        return Writer(self, self.result)

    @classmethod
    def read(cls) -> Reader:
        return Reader("FPGrowthModel", cls)

    def __repr__(self) -> str:
        return f"FPGrowthModel: uid={self.uid}, numTrainingRecords={self.result.report.baskets}"


class FPGrowth(Estimator[FPGrowthModel], FPGrowthParams, MLReadable["FPGrowth"], MLWritable):
    """Finds the same itemsets as MLlib's FPGrowth, with `spark_fim.mine`."""

    def __init__(
        self,
        *,
        minSupport: float | None = None,
        minConfidence: float | None = None,
        itemsCol: str | None = None,
        predictionCol: str | None = None,
        numPartitions: int | None = None,
        maxLength: int | None = None,
        maxItemsets: int | None = None,
        algorithm: str | None = None,
        checkpointDir: str | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        self.setParams(**given)

    def setParams(self, **params: object) -> FPGrowth:
        """Takes the constructor's arguments."""
        return self._setGiven(**params)

    def setMinSupport(self, value: float) -> FPGrowth:
        return self._set(minSupport=value)

    def setNumPartitions(self, value: int) -> FPGrowth:
        return self._set(numPartitions=value)

    def setMaxLength(self, value: int) -> FPGrowth:
        return self._set(maxLength=value)

    def setMaxItemsets(self, value: int) -> FPGrowth:
        return self._set(maxItemsets=value)

    def setAlgorithm(self, value: str) -> FPGrowth:
        return self._set(algorithm=value)

    def setCheckpointDir(self, value: str) -> FPGrowth:
        return self._set(checkpointDir=value)

    def _fit(self, dataset: DataFrame) -> FPGrowthModel:
        check_between("minSupport", self.getMinSupport(), 0, 1)
        check_between("minConfidence", self.getMinConfidence(), 0, 1)
        check_whole("numPartitions", self._ifSet(self.numPartitions), optional=True)
        result = mine(
            spark_runner(session_of([dataset])),
            dataset,
            self.getMinSupport(),
            items_col=self.getItemsCol(),
            algorithm=self.getAlgorithm(),
            max_length=self.getMaxLength(),
            max_itemsets=self.getMaxItemsets() or DEFAULT_MAX_ITEMSETS,
            settings=Settings(parallelism=self._ifSet(self.numPartitions), checkpoint_dir=self.getCheckpointDir()),
        )
        return self._copyValues(FPGrowthModel(result)._resetUid(self.uid))

    def write(self) -> Writer:
        return Writer(self)

    @classmethod
    def read(cls) -> Reader:
        return Reader("FPGrowth", cls)
