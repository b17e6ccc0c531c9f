"""Runs suites in one warm local session, checks that the answers agree, and prints Markdown tables."""

import argparse
import json
import sys
import warnings
from pathlib import Path

from benchmarks import business, features, interfaces, mining, mllib, partners, passes, slots
from benchmarks.measure import start_session
from benchmarks.work import warm_up
from spark_fim import FimWarning

SUITES = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        mining.standard,
        mining.one_machine,
        passes.passes,
        mining.local,
        slots.slots,
        interfaces.cores,
        interfaces.avx2,
        interfaces.start_up,
        features.rules,
        features.order_lines,
        features.text,
        features.options,
        features.pandas,
        business.business,
        partners.partners,
        partners.recommender,
        partners.held_out,
        mining.algorithms,
        mining.shapes,
        interfaces.warm,
        interfaces.cold,
        mining.wide_vocabulary,
        mining.planner,
        mining.scale,
    )
}


def markdown(rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))

    def line(cells):
        return "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |"

    return "\n".join(
        [line(columns), line(["---"] * len(columns)), *(line(row.get(n, "") for n in columns) for row in rows)]
    )


def main():
    listing = "\n".join(f"  {name:16} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="or all (default: standard local)")
    parser.add_argument("--memory", default="12g", help="the JVM's heap (default: 12g, which MLlib needs)")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    arguments = parser.parse_args()
    chosen = list(SUITES) if arguments.suites == ["all"] else arguments.suites or ["standard", "local"]
    if unknown := [name for name in chosen if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}")

    warnings.simplefilter("ignore", FimWarning)  # Real data has items that look alike.
    spark, results = start_session(arguments.memory), {}
    warm_up(spark, mllib.warm_up)
    for name in chosen:
        for row in SUITES[name](spark):
            print(json.dumps(row), file=sys.stderr, flush=True)
            results.setdefault(name, []).append(row)
        print(f"\n## {name}\n\n{markdown(results[name])}", flush=True)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
