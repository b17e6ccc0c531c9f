"""From a family to its table of rules: generate, filter, keep packed, and expand on demand."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.encoding.columns import Columns, find_column
from spark_fim.encoding.hierarchy import Hierarchy, share_none
from spark_fim.encoding.vocabulary import Vocabulary, to_coded_lists
from spark_fim.engine.family import Family, figure_fields
from spark_fim.engine.run import Run
from spark_fim.errors import InputError, LimitError, warn
from spark_fim.kernels.jit import Array
from spark_fim.kernels.matching import outscored_by_a_subset
from spark_fim.kernels.packing import hash_sets, rows_by_hash
from spark_fim.kernels.row_index import index_rows
from spark_fim.kernels.rules import Rules, join_rules
from spark_fim.kernels.sets import Sets, even_ranges
from spark_fim.rules.criteria import Criteria
from spark_fim.rules.generation import Batch, CountTable, generate
from spark_fim.rules.measures import MEASURES, Counts
from spark_fim.rules.significance import critical_values
from spark_fim.rules.sizing import surely_too_many
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table

_BATCH_ITEMS = 1 << 19


class _Note(NamedTuple):
    rules: int
    items: int
    best_confidence: float


class _Filter(NamedTuple):
    """What a confident rule must also pass."""

    vocabulary: Vocabulary
    criteria: Criteria
    p_limits: Array | None
    ancestors: Sets | None  # Of each item, in the column that rules must go across.

    def apply(self, rules: Rules) -> Rules:
        vocabulary, criteria, p_limits, ancestors = self
        if ancestors is not None:
            rules = rules.take(share_none(ancestors, rules.antecedents, rules.consequents))
        if criteria.min_lift is not None:
            rules = rules.take(MEASURES["lift"](_counts(rules, vocabulary)) >= criteria.min_lift)
        if criteria.min_interest is not None:
            rules = rules.take(np.abs(MEASURES["interest"](_counts(rules, vocabulary))) >= criteria.min_interest)
        if p_limits is not None:
            limits = p_limits[rules.antecedents.lengths + rules.consequents.lengths]
            rules = rules.take(MEASURES["p_value"](_counts(rules, vocabulary)) <= limits)
        return rules

    def apply_with_confidence(self, rules: Rules) -> Rules:
        return self.apply(rules.take(rules.counts / rules.antecedent_counts >= self.criteria.min_confidence))


def rules_table(run: Run, family: Family, table: CountTable | None, columns: Columns, criteria: Criteria) -> Table:
    vocabulary, sides = family.vocabulary, criteria.sides(family.vocabulary, family.longest, columns.hierarchy)
    p_limits = critical_values(family, criteria, sides, run.report.longest_basket) if criteria.max_p_value else None
    wanted = _Filter(vocabulary, criteria, p_limits, _ancestors(columns.hierarchy, criteria.across, vocabulary))
    if surely_too_many(family, (table or family).itemsets, sides, wanted.apply_with_confidence, criteria.max_rules):
        _check_size(criteria.max_rules + 1, criteria)
    batches = generate(run, family, table, sides, criteria.min_confidence)
    stored = run.results.keep(batches.then(_filter, wanted), 2)
    notes: list[_Note] = stored.notes
    total = sum(note.rules for note in notes)
    if total > criteria.max_rules:
        stored.lease.free()
    _check_size(total, criteria)
    if total == 0:
        best = max((note.best_confidence for note in notes), default=0)
        warn(_why_empty(best, criteria, int(vocabulary.group_sizes.max(initial=1))))
    elif criteria.drop_redundant:
        items = sum(note.items for note in notes)
        tasks = run.tasks_for(items, least=items / max(run.settings.task_items // 8, 1))
        stored = run.results.keep(stored.field(1).then(_by_consequent, tasks).shuffle(tasks).then(_drop_redundant), 2)

    figures = figure_fields([*criteria.columns, *family.figures])
    schema = pa.schema([*columns.groups, columns.list_field("antecedent"), columns.list_field("consequent"), *figures])
    expanded = stored.field(1).then(_to_batches, vocabulary, criteria.columns, schema.names)
    return Table.of_stream(expanded, schema, rows=sum(note.rules for note in stored.notes))


def _ancestors(hierarchy: Hierarchy | None, across: str | None, vocabulary: Vocabulary) -> Sets | None:
    if across is None:
        return None
    if hierarchy is None:
        raise InputError(f"across={across!r} names a column of the hierarchy, but this result was mined without one.")
    return hierarchy.ancestors_in(find_column(hierarchy.columns, across, "across"), vocabulary.values)


def _check_size(rules: int, criteria: Criteria) -> None:
    if rules > criteria.max_rules:
        raise LimitError(
            f"There are more than max_rules={criteria.max_rules:,} rules. Raise min_confidence or min_lift, lower "
            "max_consequent, name the consequent_in items, or raise max_rules."
        )


def _why_empty(best: float, criteria: Criteria, baskets: int) -> str:
    if best == 0:
        return "No rules: no itemset has two items that may form one. Mine with a lower threshold."
    if best < criteria.min_confidence:
        exact = Fraction(best).limit_denominator(baskets)
        return (
            f"No rule reaches min_confidence={criteria.min_confidence:g}. The best confidence is {exact} ({best:.3f})."
        )
    return "Some rules reach min_confidence, but none also passes min_lift, min_interest, max_p_value and across."


def _counts(rules: Rules, vocabulary: Vocabulary) -> Counts:
    sizes = vocabulary.group_sizes[vocabulary.groups_of(rules.antecedents)]
    return Counts(*(counts.astype(np.float64) for counts in (*rules.all_counts, sizes)))


def _packed(rules: Rules, best_confidence: float) -> tuple[_Note, Rules | None]:
    note = _Note(len(rules.counts), len(rules.antecedents.items) + len(rules.counts), best_confidence)
    return note, rules.narrow() if note.rules else None


def _filter(wanted: _Filter, batches: Iterator[Batch]) -> Iterator[tuple[_Note, Rules | None]]:
    total = 0
    for _, rules, best_confidence in batches:
        rules = wanted.apply(rules)
        _check_size(total := total + len(rules.counts), wanted.criteria)
        yield _packed(rules, best_confidence)


def _by_consequent(tasks: int, stream: Iterator[Rules]) -> Iterator[tuple[int, Rules]]:
    for packed in stream:
        rules = join_rules([packed])
        for task, rows in rows_by_hash(hash_sets(rules.consequents), tasks):
            yield task, rules.take(rows).narrow()


def _drop_redundant(inboxes: Iterator[Inbox[Rules]]) -> Iterator[tuple[_Note, Rules | None]]:
    for parts in filter(None, (list(inbox.pieces) for inbox in inboxes)):
        rules = join_rules(parts)
        # Lead each antecedent with a code for its consequent, so that only rules with the same one compare.
        leads = index_rows(rules.consequents)[1]
        offsets, items = rules.antecedents
        led = Sets(
            offsets + np.arange(len(offsets)), np.insert(items + np.uint32(leads.max() + 1), offsets[:-1], leads)
        )
        yield _packed(rules.take(~outscored_by_a_subset(led, rules.counts / rules.antecedent_counts)), 0)


def _to_batches(
    vocabulary: Vocabulary, columns: list[str], names: list[str], stream: Iterator[Rules]
) -> Iterator[pa.RecordBatch]:
    values = vocabulary.values
    for packed in stream:
        whole = join_rules([packed])
        for start, stop in even_ranges(whole.antecedents.offsets, _BATCH_ITEMS):
            rules = whole.slice(start, stop)
            counts = _counts(rules, vocabulary)
            own = [to_coded_lists(rules.antecedents, values), to_coded_lists(rules.consequents, values)]
            own += [pa.array(rules.counts if name == "freq" else MEASURES[name](counts)) for name in columns]
            own += map(pa.array, rules.figures)
            groups = vocabulary.group_columns(vocabulary.groups_of(rules.antecedents))
            yield pa.RecordBatch.from_arrays([*groups, *own], names)
