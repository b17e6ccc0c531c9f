"""SON (Savasere, Omiecinski and Navathe 1995): a frequent set is frequent in at least one chunk."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial, reduce

from spark_fim.algorithms import chunk_miners
from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.levelwise import check_budget
from spark_fim.engine import counting
from spark_fim.engine.chunks import map_chunks
from spark_fim.engine.database import Database
from spark_fim.errors import BudgetError, FimError, check_choice, check_whole
from spark_fim.kernels.sets import Sets
from spark_fim.kernels.trie import Counted, Trie, blank, union
from spark_fim.settings import setting

CHUNK_MINERS = {"apriori": chunk_miners.apriori, "eclat": chunk_miners.eclat}


@dataclass(frozen=True)
class SON(CountingAlgorithm):
    name = "son"

    chunks: int | None = setting(
        None, "How many chunks to mine. By default one a core, as far as the work, the threshold and memory allow."
    )
    local: str = setting("apriori", "The miner for a chunk: apriori or eclat. Both give the same candidates.")

    def frequent(self, db: Database, max_length: int) -> Counted:
        chunks, budget = self._choose_chunks(db), db.run.settings.max_candidates

        # Stage 1: mine each chunk at its share of the threshold, and unite what is found.
        with db.run.step("mine chunks") as record:
            job = partial(_mine_chunk, self.local, db.item_count, db.min_count, db.baskets, max_length, budget)
            thresholds, families = zip(*map_chunks(db, chunks, job), strict=True)
            record.shuffled = True
        _check_nothing_missed(thresholds, db.min_count)
        candidates = reduce(partial(_unite, budget), families, blank(0))

        # Stage 2: count the candidates everywhere, and keep the frequent ones.
        return Counted(candidates, counting.count(db, candidates, "count candidates").counts).frequent(db.min_count)

    def __post_init__(self) -> None:
        check_whole("chunks", self.chunks, optional=True)
        check_choice("local", self.local, CHUNK_MINERS)

    def describe(self) -> dict[str, object]:
        return {"chunks": 0, "local": self.local}

    def _choose_chunks(self, db: Database) -> int:
        """More chunks mean lower local thresholds, and those multiply the candidates."""
        settings = db.run.settings
        most = max(db.min_count // settings.min_local_count, 1)
        fewest = math.ceil(db.load / settings.task_items)
        if fewest > most:
            raise BudgetError(
                f"SON needs {fewest} chunks to fit these baskets in memory, but a minimum count of "
                f"{db.min_count:,} bears only {most}. algorithm='eclat' suits low counts."
            )
        worthwhile = db.run.tasks_for(db.items)
        wished = self.chunks or min(worthwhile, db.min_count // settings.target_local_count)
        chunks = min(max(wished, fewest, 1), most)
        if self.chunks and chunks < wished:
            why = f"to keep each chunk's threshold at {settings.min_local_count} or more"
            db.run.report.notes.append(f"Lowered chunks from {wished} to {chunks}, {why}.")
        elif self.chunks and chunks > wished:
            db.run.report.notes.append(f"Raised chunks from {wished} to {chunks}, so that each fits a task.")
        elif not self.chunks and chunks < worthwhile:
            db.run.report.notes.append(
                f"SON used {chunks} chunk{'s' * (chunks > 1)} for {db.run.slots} cores: at a minimum count of "
                f"{db.min_count:,}, more would put each chunk's threshold under {settings.target_local_count}, which "
                "multiplies the candidates. algorithm='eclat' uses every core at low counts."
            )
        db.run.report.details["chunks"] = chunks
        return chunks


def _mine_chunk(
    miner: str,
    item_count: int,
    min_count: int,
    all_baskets: int,
    max_length: int,
    budget: int,
    chunk: Sets,
    baskets: int,
) -> tuple[int, Trie]:
    threshold = max(-(-min_count * baskets // all_baskets), 1)  # The ceiling, in integers.
    return threshold, CHUNK_MINERS[miner](chunk, item_count, threshold, max_length, budget).trie


def _unite(budget: int, left: Trie, right: Trie) -> Trie:
    both = union(left, right)[0]
    check_budget(both.nodes, budget)
    return both


def _check_nothing_missed(thresholds: tuple[int, ...], min_count: int) -> None:
    if sum(threshold - 1 for threshold in thresholds) >= min_count:
        raise FimError(f"SON's local thresholds {thresholds} could miss a set at count {min_count}. This is a bug.")
