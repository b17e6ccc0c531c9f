"""What `mine` and `load` return."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from spark_fim.algorithms.query import as_tuple
from spark_fim.display import tables
from spark_fim.engine.columns import Columns
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family, itemsets_frame
from spark_fim.engine.run import Run
from spark_fim.engine.settings import Settings
from spark_fim.engine.storage import Storage
from spark_fim.errors import FimWarning, InputError, LimitError
from spark_fim.result import saving
from spark_fim.result.commit import Target
from spark_fim.result.saving import Contents, SubsetCounts
from spark_fim.result.views import top_itemsets
from spark_fim.rules.criteria import DEFAULT_MAX_RULES, Criteria
from spark_fim.rules.generation import CountTable
from spark_fim.rules.subsets import count_subsets
from spark_fim.rules.table import rules_frame


class Result:
    """Frequent itemsets, kept packed on the executors until `unpersist`, or the end of a `with` block."""

    def __init__(
        self, run: Run, contents: Contents, *, baskets: Database | None = None, sources: Sequence[DataFrame] = ()
    ) -> None:
        self.report = contents.report
        self._run, self._contents, self._baskets, self._sources = run, contents, baskets, sources

    @property
    def _family(self) -> Family:
        return self._contents.family

    @property
    def _columns(self) -> Columns:
        return self._contents.columns

    @cached_property
    def itemsets(self) -> DataFrame:
        """DataFrame[group columns, items, freq, support]."""
        if self._contents.itemsets is not None:
            return self._contents.itemsets
        return itemsets_frame(self._family.itemsets, self._family.vocabulary, self._columns)

    @property
    def group_by(self) -> list[str]:
        """The group columns."""
        return self._columns.group_names

    @property
    def saved_rules(self) -> DataFrame | None:
        """The rules that were saved with a loaded result."""
        return self._contents.rules

    @property
    def names(self) -> DataFrame | None:
        """DataFrame[item, name] that was saved with a loaded result, for `label`."""
        return self._contents.names

    def rules(
        self,
        min_confidence: float,
        *,
        min_lift: float | None = None,
        min_interest: float | None = None,
        max_consequent: int | None = 1,
        antecedent_in: Iterable[Any] | None = None,
        consequent_in: Iterable[Any] | None = None,
        measures: str | Iterable[str] = (),
        drop_redundant: bool = False,
        max_p_value: float | None = None,
        max_rules: int = DEFAULT_MAX_RULES,
    ) -> DataFrame:
        """DataFrame[group columns, antecedent, consequent, confidence, lift, support, freq, interest, measures].

        Args:
            min_confidence: The least share of the antecedent's baskets that also hold the consequent.
            min_lift: The least lift.
            min_interest: The least absolute value of confidence minus the consequent's support.
            max_consequent: The most items in a consequent. None allows any number.
            antecedent_in: Antecedents use only these items.
            consequent_in: Consequents use only these items.
            measures: Further columns, by name, or "all".
            drop_redundant: Leave out a rule if a kept rule with a smaller antecedent is as confident.
            max_p_value: The family-wise error rate for Fisher's test, with Bonferroni's correction.
            max_rules: More rules than this are an error.
        """
        criteria = Criteria(
            min_confidence,
            min_lift,
            min_interest,
            max_consequent,
            None if antecedent_in is None else as_tuple(antecedent_in),
            None if consequent_in is None else as_tuple(consequent_in),
            as_tuple(measures),
            drop_redundant,
            max_p_value,
            max_rules,
        )
        table = self._subset_counts(criteria.longest_consequent(self._family.longest))
        storage = Storage(self._run.settings.checkpoint_dir)
        try:
            rules = rules_frame(self._run, storage, self._family, table, self._columns, criteria)
        except BaseException:
            storage.free()
            raise
        self._run.results.adopt(storage)
        return rules

    def _subset_counts(self, max_consequent: int) -> CountTable | None:
        contents = self._contents
        if contents.lists_all_subsets:
            return None
        saved_depth = contents.subsets.max_consequent if contents.subsets else 0
        if saved_depth < max_consequent:
            if self._baskets is None:
                reach = f"the counts for consequents of up to {saved_depth}" if saved_depth else "no counts for rules"
                raise InputError(
                    f"This result omits subsets of its itemsets, and was saved with {reach}. Mine again, and ask "
                    f"for rules with max_consequent={max_consequent} before saving."
                )
            contents.subsets = SubsetCounts(count_subsets(self._baskets, self._family, max_consequent), max_consequent)
        return contents.subsets.table  # type: ignore[union-attr]

    def save(
        self,
        path: str | os.PathLike[str],
        rules: DataFrame | None = None,
        *,
        overwrite: bool = False,
        format: str = "parquet",
        names: DataFrame | None = None,
        subset_counts: bool = True,
    ) -> None:
        """Write a folder that `load` reads. If this fails or is killed, an earlier result there stays whole.

        Args:
            rules: Rules to save beside the itemsets.
            overwrite: Replace an earlier result. Nothing else is ever replaced.
            format: parquet, csv or jsonl.
            names: Codes and their names, as for `label`.
            subset_counts: If the result omits subsets, count and save those that rules will need after `load`.
        """
        target = saving.check_target(self._run.spark, path, overwrite=overwrite, format=format, inputs=self._sources)
        if subset_counts and self._baskets is not None:
            try:
                self._subset_counts(1)
            except LimitError as error:
                warnings.warn(f"Saving without the counts for later rules. {error}", FimWarning, stacklevel=2)
        saving.save(target, self._contents, self.itemsets, rules, self.names if names is None else names, format)

    def check_outside(self, target: Target) -> None:
        """Refuse a target that holds this result's input."""
        target.check_outside(self._sources)

    def unpersist(self) -> None:
        """Free what the executors hold. A later action would mine again."""
        self._run.free()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        return f"<spark_fim.Result: {self.report.headline()}>"

    def _repr_html_(self) -> str:
        top = top_itemsets(self.itemsets, self.names, limit=10)
        return tables.as_html(self.report.headline(), [top], self.report.notes)


def load(spark: SparkSession, path: str | os.PathLike[str], *, settings: Settings | None = None) -> Result:
    """Open a saved result. Its tables are read from `path` when they are used."""
    contents = saving.load(spark, path)
    run = Run(spark, settings or Settings(), report=contents.report)
    return Result(run, contents, sources=[contents.itemsets])  # type: ignore[list-item]
