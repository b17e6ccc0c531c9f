"""Which rules are wanted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from spark_fim.algorithms.query import as_tuple
from spark_fim.encoding.hierarchy import Hierarchy
from spark_fim.encoding.vocabulary import Vocabulary
from spark_fim.errors import check_between, check_choice, check_whole, some_of, warn
from spark_fim.kernels.rules import Sides
from spark_fim.rules.measures import MEASURES, STANDARD_COLUMNS
from spark_fim.settings import use_python_numbers

DEFAULT_MAX_RULES = 500_000_000


@dataclass(frozen=True)
class Criteria:
    min_confidence: float
    min_lift: float | None = None
    min_interest: float | None = None
    max_consequent: int | None = 1
    antecedent_in: tuple[Any, ...] | None = None
    consequent_in: tuple[Any, ...] | None = None
    measures: tuple[str, ...] = ()
    drop_redundant: bool = False
    max_p_value: float | None = None
    max_rules: int = DEFAULT_MAX_RULES
    across: str | None = None

    def __post_init__(self) -> None:
        use_python_numbers(self)
        check_between("min_confidence", self.min_confidence, 0, 1)
        check_between("min_lift", self.min_lift, 0, optional=True)
        check_between("min_interest", self.min_interest, 0, 1, optional=True)
        check_between("max_p_value", self.max_p_value, 0, 1, optional=True, above=True)
        check_whole("max_consequent", self.max_consequent, optional=True)
        check_whole("max_rules", self.max_rules)
        for measure in self.measures:
            check_choice("measures", measure, [*MEASURES, "all"])

    @property
    def columns(self) -> list[str]:
        extra = [*MEASURES] if "all" in self.measures else [*self.measures]
        return list(dict.fromkeys([*STANDARD_COLUMNS, *extra, *["p_value"] * (self.max_p_value is not None)]))

    @classmethod
    def of(cls, min_confidence: float, **options: Any) -> Criteria:
        """From keywords as users give them, where one name may stand for a list of it."""
        for name in ("antecedent_in", "consequent_in", "measures"):
            if options.get(name) is not None or name == "measures":
                options[name] = as_tuple(options.get(name))
        return cls(min_confidence, **options)

    def longest_consequent(self, longest_itemset: int) -> int:
        return max(min(int(self.max_consequent or longest_itemset), longest_itemset - 1), 1)

    def sides(self, vocabulary: Vocabulary, longest_itemset: int, hierarchy: Hierarchy | None = None) -> Sides:
        allowed = []
        unknown: dict[str, None] = {}
        for names in (self.antecedent_in, self.consequent_in):
            items = hierarchy.as_items(names) if hierarchy and names else names or ()
            is_named, matched = vocabulary.matches(items)
            allowed.append(is_named | (names is None))
            known = set(map(repr, matched))
            unknown |= dict.fromkeys(name for name in map(repr, items) if name not in known)
        if len(unknown) == 1:
            warn(f"{next(iter(unknown))} is not a frequent item, so no rule has it.")
        elif unknown:
            warn(f"{len(unknown):,} of the named items are not frequent, so no rule has them: {some_of([*unknown])}.")
        return Sides(allowed[0], allowed[1], self.longest_consequent(longest_itemset))
