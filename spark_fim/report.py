"""What a run did and what it cost."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

PROVENANCE = "provenance"


def describe_left_out(left_out: Mapping[str, int]) -> list[str]:
    return [f"Left out {cause}: {rows:,}." for cause, rows in left_out.items()]


@dataclass
class Pass:
    name: str
    candidates: int = 0
    seconds: float = 0.0
    shuffled: bool = False
    slices: int = 1


@dataclass
class Report:
    algorithm: str = ""
    engine: str = "spark"
    """Which runner mined: "spark" or "local"."""
    reason: str | None = None
    """Why `auto` chose this algorithm."""
    exact: bool = True
    kind: str = "all"
    baskets: int = 0
    groups: int = 0
    distinct_items: int = 0
    frequent_items: int = 0
    longest_basket: int = 0
    min_count: int = 1
    """The threshold that held in the end; with groups, the lowest."""
    itemsets: int = 0
    blocks: int = 0
    attempts: int = 1
    seconds: float = 0.0
    reading: dict[str, Any] = field(default_factory=dict)
    """What the input was taken to be."""
    left_out: dict[str, int] = field(default_factory=dict)
    """Input that was not mined, counted by cause."""
    passes: list[Pass] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    """The algorithm's own figures. They also read as attributes, and stand at the top level of `to_dict()`."""

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("details", ()):
            return self.details[name]
        raise AttributeError(name)

    @property
    def provenance(self) -> dict[str, Any]:
        """The source, options, version and time. Empty for a result that was saved without them."""
        return self.details.get(PROVENANCE, {})

    def to_dict(self) -> dict[str, Any]:
        plain = asdict(self)
        details = plain.pop("details")
        return plain | details

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Report:
        own = {f.name: plain[f.name] for f in fields(cls) if f.name in plain}
        own["passes"] = [Pass(**each) for each in own["passes"]]
        return cls(**own, details={name: value for name, value in plain.items() if name not in own})

    def headline(self) -> str:
        noun = "itemsets" if self.kind == "all" else f"{self.kind} itemsets"
        found = f"{self.itemsets:,} {noun}" + ("" if self.exact else " (APPROXIMATE, from a sample)")
        if self.kind == "rules":  # Partners, or rules that were saved by themselves.
            found = f"{self.details['rules']:,} rules"
            if not self.algorithm:
                return found
        where = f"{self.baskets:,} baskets" + (f" of {self.groups:,} groups" if self.groups > 1 else "")
        bar = f"{'lowest ' if self.groups > 1 else ''}minimum count {self.min_count:,}"
        engine = "on Spark" if self.engine == "spark" else "in this process"
        return f"{found} in {where}, {bar}, by {self.algorithm} {engine} in {self.seconds:.2f} s"

    def __str__(self) -> str:
        lines = [self.headline(), *filter(None, [self.reason])]
        lines += [f"  {name}: {value}" for name, value in self.details.items() if name != PROVENANCE]
        for each in self.passes:
            candidates = f", {each.candidates:,} candidates" if each.candidates else ""
            lines.append(f"  {each.name}: {each.seconds:.2f} s{candidates}")
        return "\n".join(lines + self.notes)
