"""Mining, against MLlib, against one-machine miners, and among our own algorithms."""

from functools import partial

import spark_fim as fim
from benchmarks import data, mllib, peers
from benchmarks.measure import in_turns, once, peak_memory, same, timed, versus
from benchmarks.passes import rows_in
from benchmarks.work import itemsets, saved_itemsets, sums, through_jvm
from spark_fim.algorithms import ALGORITHMS

_OUTPUT = data.FOLDER / "our-output"


def _saved(spark, frame, min_count, **options):
    """From the files to the saved table, with the sums of what was saved."""
    run = timed(partial(saved_itemsets, frame, min_count, _OUTPUT, **options))
    return run._replace(answer=sums(spark.read.parquet(str(_OUTPUT / "itemsets"))))


def _against_mllib(spark, cases):
    for case in cases:
        frame = case.input.read(spark)
        mine, by_jvm = (_saved(spark, each, case.min_count) for each in (frame, through_jvm(frame)))
        with peak_memory(spark) as peak:
            saved_itemsets(frame, case.min_count, _OUTPUT)
        theirs, partitions, their_heap = mllib.tuned(spark, case)
        same(mine.answer, by_jvm.answer, theirs.answer)
        targets = {"must": case.must, "aim": case.aim} if case.must else {}
        figures = {
            "through the JVM s": round(by_jvm.seconds, 2),
            "itemsets": mine.answer[0],
            "our heap + worker MB": f"{peak.heap_mb} + {peak.worker_mb}",
            "MLlib heap MB": their_heap,
            "MLlib partitions": partitions,
        }
        yield versus(case.title, mine.seconds, theirs.seconds, "MLlib", **targets, **figures)


def standard(spark):
    """The default algorithm against tuned MLlib on the standard cases, from files to saved tables."""
    return _against_mllib(spark, data.STANDARD)


def shapes(spark):
    """The same on generated inputs of other shapes."""
    return _against_mllib(spark, data.SHAPES)


def algorithms(spark):
    """Every algorithm against tuned MLlib on 1M tall baskets."""
    theirs = mllib.tuned(spark, data.TALL).run
    frame = data.TALL.input.read(spark)
    variants = {"son, local eclat": fim.SON(local="eclat"), "apriori, hash tree": fim.Apriori("hash-tree")}
    for title, algorithm in ({name: name for name in ALGORITHMS} | variants).items():
        mine = _saved(spark, frame, data.TALL.min_count, algorithm=algorithm)
        if title != "sampling":
            same(mine.answer, theirs.answer)
        yield versus(title, mine.seconds, theirs.seconds, "MLlib", itemsets=mine.answer[0])


def planner(spark):
    """`auto` against the best named algorithm. A method that loses by 1.5x on its first try is not timed again."""
    rivals = {
        "eclat": "eclat",
        "toivonen": "toivonen",
        "son, local eclat": fim.SON(local="eclat"),
        "apriori": "apriori",
        "pcy": "pcy",
    }
    patience = fim.Settings(max_candidates=1_000_000)  # With more, a counting method has lost many times over.
    for case in [*data.STANDARD, *data.SHAPES]:
        work = partial(itemsets, case.input.read(spark), min_count=case.min_count)
        auto, times = timed(work, repeats=5), {}
        for title, algorithm in rivals.items():
            try:
                trial = once(partial(work, algorithm=algorithm, settings=patience))
            except fim.LimitError:
                continue
            same(auto.answer, trial.answer)
            times[title] = (
                trial.seconds
                if trial.seconds > 1.5 * auto.seconds
                else timed(partial(work, algorithm=algorithm), 5).seconds
            )
        best = min(times, key=times.get)
        with fim.mine(case.input.read(spark), min_count=case.min_count) as result:
            yield versus(case.title, auto.seconds, times[best], best, chose=result.report.algorithm)


def one_machine(spark):
    """On 5M tall baskets, Spark included, against the bare crossing from the JVM, PyFIM and rusket."""
    for case, must, aim in ((data.TALLER_STRINGS, 1.5, 2.5), (data.TALLER, 0.9, 1.3)):
        frame = case.input.read(spark)
        works = (partial(itemsets, each, case.min_count) for each in (frame, through_jvm(frame)))
        mine, by_jvm, crossing = in_turns(*works, partial(rows_in, frame), rounds=3)
        figures = {"must": must, "aim": aim, "through the JVM s": round(by_jvm.seconds, 2)}
        yield versus(case.title, mine.seconds, crossing.seconds, "bare mapInArrow", **figures)
    for name, (peer, *more) in peers.RIVALS.items():
        if outcome := peers.run(peer, case.input.path(spark), case.min_count, *more):
            same(mine.answer[0], outcome[1])
            yield versus(case.title, mine.seconds, outcome[0], name, **{"peer MB": outcome[2]})


def local(spark):
    """`spark_fim.local` against the faster of PyFIM and rusket, each from its own input in memory."""
    for case in data.STANDARD:
        path = case.input.path(spark)
        seconds, found, memory = peers.run(peers.in_process, path, case.min_count)
        rivals = {name: peers.run(peer, path, case.min_count, *more) for name, (peer, *more) in peers.RIVALS.items()}
        best = min(filter(rivals.get, rivals), key=lambda name: rivals[name][0])
        same(found, rivals[best][1])
        figures = {"must": 2, "aim": 5, "our MB": memory, "peer MB": rivals[best][2]}
        yield versus(case.title, seconds, rivals[best][0], best, **figures)


def wide_vocabulary(spark):
    """100,000 frequent items, where a pair triangle would take 20 GB. Ratios are to PCY."""
    frame, first = data.WIDE_VOCABULARY.read(spark), None
    for algorithm in ("pcy", "auto", "son", "toivonen"):
        with peak_memory(spark) as peak, fim.mine(frame, min_count=100, algorithm=algorithm) as result:
            report, found = result.report, sorted(result.itemsets.where("size(items) > 1").collect())
        first = first or (report.seconds, found)
        same(first[1], found)
        spared = {"spared": f"{report.pairs_spared / report.pair_occurrences:.1%}"} if algorithm == "pcy" else {}
        counted = next((each.candidates for each in report.passes if each.name == "count pairs"), "")
        figures = {"frequent items": report.frequent_items, "frequent pairs": len(found), "pairs counted": counted}
        yield versus(algorithm, report.seconds, first[0], "pcy", **figures, **{"worker MB": peak.worker_mb}, **spared)


def scale(spark):
    """50M tall baskets against 5M, at 0.1%. Run it with --memory 4g."""
    small = timed(partial(itemsets, data.TALL_5M.read(spark), min_support=0.001))
    frame = data.TALL_50M.read(spark)
    with peak_memory(spark) as peak:
        large = once(partial(itemsets, frame, min_support=0.001))
    figures = {
        "times as long": round(large.seconds / small.seconds, 1),
        "worker MB": peak.worker_mb,
        "heap MB": peak.heap_mb,
    }
    yield versus("tall, 50M at 0.1%", large.seconds, small.seconds, "5M", **figures)
