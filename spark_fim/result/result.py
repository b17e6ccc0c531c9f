"""What `mine` and `load` return."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from spark_fim.display import grids
from spark_fim.engine.database import Database
from spark_fim.engine.family import itemsets_table
from spark_fim.engine.run import Run
from spark_fim.errors import InputError, LimitError, warn
from spark_fim.kernels.entries import Itemsets
from spark_fim.result import saving
from spark_fim.result.commit import Draft, replacing
from spark_fim.result.loading import read_contents
from spark_fim.result.opening import open_saved
from spark_fim.result.rule_tables import RuleTables
from spark_fim.result.saving import RESULT, Contents, SubsetCounts
from spark_fim.result.target import Target
from spark_fim.result.views import top_itemsets
from spark_fim.rules.criteria import DEFAULT_MAX_RULES, Criteria
from spark_fim.rules.generation import CountTable
from spark_fim.rules.labels import commonest_names
from spark_fim.rules.subsets import count_subsets
from spark_fim.rules.table import rules_table
from spark_fim.runners.protocol import Frame, Runner
from spark_fim.runners.table import Table
from spark_fim.settings import Settings


class Result:
    """Frequent itemsets, kept packed until `unpersist`, the end of a `with` block, or nothing refers to them.

    Its tables are Spark DataFrames, or from `spark_fim.local` pandas ones.
    """

    def __init__(
        self, run: Run, contents: Contents, *, baskets: Database | None = None, sources: Sequence[Table] = ()
    ) -> None:
        self.report = contents.report
        self.runner, self.contents, self.sources = run.runner, contents, sources
        self._run, self._baskets = run, baskets
        self.rule_tables = RuleTables(contents, sources)

    @cached_property
    def itemsets(self) -> Frame:
        """The table [group columns, items, freq, support]."""
        return self.runner.table_out(self.contents.itemsets)

    @property
    def group_by(self) -> list[str]:
        """The group columns."""
        return self.contents.columns.group_names

    @cached_property
    def saved_rules(self) -> Frame | None:
        """The rules that were saved with a loaded result."""
        return self.contents.rules and self.rule_tables.as_frame(self.contents.rules)

    @cached_property
    def names(self) -> Frame | None:
        """The table [item, name] that was saved with a loaded result, for `label`."""
        return self.contents.names and self.runner.table_out(self.contents.names)

    def names_or(self, names: Any) -> pa.Table | None:
        """The names that were given, or else the saved ones."""
        if names is None:
            return self.contents.names and self.contents.names.collect()
        table, hierarchy = commonest_names(self.runner, names), self.contents.columns.hierarchy
        return hierarchy.keying(table) if hierarchy else table

    def rules(
        self,
        min_confidence: float,
        *,
        min_lift: float | None = None,
        min_interest: float | None = None,
        max_consequent: int | None = 1,
        antecedent_in: Iterable[Any] | None = None,
        consequent_in: Iterable[Any] | None = None,
        across: str | None = None,
        measures: str | Iterable[str] = (),
        drop_redundant: bool = False,
        max_p_value: float | None = None,
        max_rules: int = DEFAULT_MAX_RULES,
    ) -> Frame:
        """The table [group columns, antecedent, consequent, confidence, lift, support, freq, interest, measures].

        Args:
            min_confidence: The least share of the antecedent's baskets that also hold the consequent.
            min_lift: The least lift.
            min_interest: The least absolute value of confidence minus the consequent's support.
            max_consequent: The most items in a consequent. None allows any number.
            antecedent_in: Antecedents use only these items.
            consequent_in: Consequents use only these items.
            across: A column of the hierarchy. The two sides share no ancestor in it.
            measures: Further columns, by name, or "all".
            drop_redundant: Leave out a rule if a kept rule with a smaller antecedent is as confident.
            max_p_value: The family-wise error rate for Fisher's test, over all the rules that could be found.
            max_rules: More rules than this are an error.
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        return self.rule_tables.as_frame(self.find_rules(Criteria.of(**options)))

    def find_rules(self, criteria: Criteria) -> Table:
        if self.report.kind == saving.RULES_ONLY:
            raise InputError(
                "This result holds saved rules or partners, and no itemsets to make other rules from. Use its "
                "saved_rules, or on the command line leave out --min-confidence."
            )
        family = self.contents.family
        counts = self._subset_counts(criteria.longest_consequent(family.longest))
        return self.rule_tables.made(rules_table(self._run, family, counts, self.contents.columns, criteria), criteria)

    def _subset_counts(self, max_consequent: int) -> CountTable | None:
        contents = self.contents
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
            contents.subsets = SubsetCounts(
                count_subsets(self._baskets, contents.family, max_consequent), max_consequent
            )
        return contents.subsets.table  # type: ignore[union-attr]

    def save(
        self,
        path: str | os.PathLike[str],
        rules: Any = None,
        *,
        overwrite: bool = False,
        format: str = "parquet",
        names: Any = None,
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
        target = saving.check_target(self.runner, path, overwrite=overwrite, format=format, inputs=self.sources)
        content: dict[str, Any] = {}
        with replacing(target, content, overwrite=overwrite) as draft:
            content |= self.fill(draft, rules, names, format, subset_counts=subset_counts)

    def fill(
        self, draft: Draft, rules: Any, names: Any, format: str, *, subset_counts: bool = True, inside: str = ""
    ) -> dict[str, Any]:
        if subset_counts and self._baskets is not None:
            try:
                self._subset_counts(1)
            except LimitError as error:
                warn(f"Saving without the counts for later rules. {error}")
        table = None if rules is None else self.runner.table_in(rules)
        made = {"provenance": self.rule_tables.provenance(rules)}
        return saving.fill(draft, self.contents, table, self.names_or(names), format, inside) | made

    def unpersist(self) -> None:
        """Free what is kept. A later action mines again, or with a `checkpoint_dir` fails."""
        self._run.free()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.unpersist()

    def __repr__(self) -> str:
        return f"<spark_fim.Result: {self.report.headline()}>"

    def _repr_html_(self) -> str:
        top = top_itemsets(self.contents.itemsets, self.names_or(None), limit=10)
        return grids.as_html(self.report.headline(), [top], self.report.notes)


def load(runner: Runner, path: str | os.PathLike[str], *, settings: Settings | None = None) -> Result:
    """Open a saved result, and check its files. Its tables are read from `path` when they are used."""
    contents = open_saved(Target.at(runner, path, RESULT), read_contents)
    return Result(Run(runner, settings or Settings(), report=contents.report), contents, sources=[contents.itemsets])


def kept_apart(runner: Runner, contents: Contents) -> Result:
    """A loaded result with its itemsets read now and kept packed, so that it outlives its files."""
    run = Run(runner, Settings(), report=contents.report)
    stored = run.results.keep(contents.family.itemsets.map(_packed), 2)
    family = replace(contents.family, itemsets=stored.field(1).map(Itemsets.widen))
    itemsets = itemsets_table(
        family.itemsets, family.vocabulary, contents.columns, contents.report.itemsets, family.figures
    )
    return Result(run, replace(contents, family=family, itemsets=itemsets))


def _packed(itemsets: Itemsets) -> tuple[None, Itemsets]:
    return None, itemsets.narrow()
