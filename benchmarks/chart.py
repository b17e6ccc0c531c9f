"""Draws the ratios to MLlib: python -m benchmarks.chart RESULTS.json docs/speed.svg"""

import json
import sys
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure


def main(results, picture):
    suites = json.loads(Path(results).read_text())
    rows = [row for name in ("standard", "shapes") for row in suites.get(name, [])][::-1]
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False})
    figure = Figure(figsize=(8, 1 + 0.3 * len(rows)), layout="tight")
    axes = figure.subplots()
    bars = axes.barh([row["case"] for row in rows], [row["ratio"] - 1 for row in rows], left=1, color="#2563a8")
    axes.bar_label(bars, [f"{row['ratio']:.3g}x" for row in rows], padding=3)
    axes.set(xscale="log", xlabel="times as fast as tuned MLlib", xlim=(0.5, 2 * max(row["ratio"] for row in rows)))
    axes.xaxis.set_major_formatter("{x:g}")
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
