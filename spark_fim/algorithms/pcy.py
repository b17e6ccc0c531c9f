"""PCY (Park, Chen and Yu 1995) and its refinements (Fang et al. 1998): a pair's bucket bounds its count."""

from __future__ import annotations

from dataclasses import dataclass

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.hashing import describe_sieve, hash_pairs
from spark_fim.algorithms.levelwise import count_levels_together, grow_on_cluster
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.errors import InputError, check_whole
from spark_fim.kernels.buckets import Sieve, open_sieve
from spark_fim.kernels.trie import Counted
from spark_fim.settings import setting

_MAX_BUCKETS = 2**30


@dataclass(frozen=True)
class PCY(CountingAlgorithm):
    name = "pcy"

    buckets: int | None = setting(None, "Buckets in each hash table. By default, as many as help and fit.")

    def frequent(self, db: Database, max_length: int) -> Counted:
        # Pass 1: hash every pair to a bucket, and keep a bitmap of the frequent buckets. Packing has already
        # counted the items, so infrequent ones fill no bucket.
        sieve = self.build_sieve(db)

        # Pass 2: count a pair only if its bucket is frequent.
        pairs = counting.sieve_pairs(db, sieve)
        db.run.report.details |= describe_sieve(sieve, pairs)

        # Longer sets follow level by level, in as few passes as their candidates allow.
        return grow_on_cluster(db, pairs.frequent, max_length, count_levels_together(db, max_length))

    def build_sieve(self, db: Database) -> Sieve:
        return hash_pairs(db, self.buckets, tables=1, after=open_sieve())

    def __post_init__(self) -> None:
        check_whole("buckets", self.buckets, optional=True)
        if self.buckets and self.buckets > _MAX_BUCKETS:
            raise InputError(f"buckets must be at most {_MAX_BUCKETS:,}: each takes 4 bytes in every task.")


@dataclass(frozen=True)
class Multistage(PCY):
    """Each further pass rehashes the pairs that have survived so far."""

    name = "multistage"

    stages: int = setting(2, "Hashing passes.")

    def build_sieve(self, db: Database) -> Sieve:
        sieve = open_sieve()
        for _ in range(self.stages):
            sieve = hash_pairs(db, self.buckets, tables=1, after=sieve)
        return sieve

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("stages", self.stages)


@dataclass(frozen=True)
class Multihash(PCY):
    """Several tables share the one hashing pass and its memory."""

    name = "multihash"

    tables: int = setting(2, "Hash tables.")

    def build_sieve(self, db: Database) -> Sieve:
        return hash_pairs(db, self.buckets, self.tables, after=open_sieve())

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("tables", self.tables)
