"""How a pass shows that it read each basket of the census once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from spark_fim.errors import SourceChangedError
from spark_fim.kernels.jit import Array
from spark_fim.runners.task import Ledger, current_task

_PARTS = ("baskets", "checksum", "layout")


@dataclass(frozen=True)
class Proof:
    """What was read. Proofs add up over blocks, however the baskets were split among them."""

    baskets: int = 0
    checksum: int = 0  # The wrapping sum of each basket's hash.
    layout: int = field(default=0, compare=False)  # The same, but sensitive to each basket's place in its block.

    @classmethod
    def of(cls, basket_hashes: Array) -> Proof:
        places = np.arange(1, 2 * len(basket_hashes), 2, dtype=np.uint64)
        return cls(len(basket_hashes), int(basket_hashes.sum()), int((basket_hashes * places).sum()))

    @classmethod
    def total(cls, proofs: Iterable[Proof]) -> Proof:
        return sum(proofs, cls())

    @classmethod
    def noted(cls, ledger: Ledger, scan: Hashable) -> Proof:
        return cls() + cls(*(ledger[part, scan] for part in _PARTS))

    def note(self, scan: Hashable) -> None:
        """Add this to the task's ledger. One job may hold several scans of the baskets."""
        current_task().ledger.update({(part, scan): getattr(self, part) for part in _PARTS})

    def __add__(self, other: Proof) -> Proof:
        checksum, layout = (self.checksum + other.checksum) % 2**64, (self.layout + other.layout) % 2**64
        return Proof(self.baskets + other.baskets, checksum, layout)

    def check(self, expected: Proof, *, same_layout: bool = False) -> None:
        if self != expected or (same_layout and self.layout != expected.layout):
            raise SourceChangedError.reread()
