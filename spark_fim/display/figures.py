"""Interactive Plotly figures from plain tables. Needs the `plot` extra."""

from __future__ import annotations

import importlib
import math
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from spark_fim.display.grids import Grid, format_cell
from spark_fim.errors import FimError

_BLUE, _GREY = "#2563a8", "#9aa5b1"
_LIFT_COLOURS = [(0, "#b7d0ea"), (0.5, "#2563a8"), (1, "#0b1f3a")]
_LONGEST_LABEL = 28


def optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FimError(
            f'Plots need {module.split(".")[0]}. In a clone of spark_fim, run: pip install ".[plot]"'
        ) from None


def _literal(text: str) -> str:
    """Plotly reads tags and TeX in labels."""
    return escape(text, quote=False).replace("$", "&#36;")


def _figure(title: str, *traces: Any, **layout: Any) -> Any:
    style = {"template": "plotly_white", "showlegend": False, "margin": {"t": 60, "r": 20}, "hovermode": "closest"}
    return optional("plotly.graph_objects").Figure(traces, {"title": {"text": _literal(title)}, **style, **layout})


def _axis(title: str, values: Sequence[float]) -> dict[str, Any]:
    """Logarithmic if the values span a power of ten, with ticks at 1, 2 and 5 while there is room."""
    span = max(values, default=1) / min(values, default=1)
    scale = {"type": "log", "dtick": "D2" if span < 300 else 1} if span > 10 else {}
    return {"title": {"text": title}, "tickformat": ",~r", **scale}


def support_curve(title: str, supports: Sequence[float], itemsets: Sequence[float]) -> Any:
    line = {
        "type": "scatter",
        "x": list(supports),
        "y": list(itemsets),
        "mode": "lines+markers" if len(supports) < 40 else "lines",
        "line": {"color": _BLUE},
        "hovertemplate": "%{y:,} itemsets at support %{x:.3g}<extra></extra>",
    }
    return _figure(title, line, xaxis=_axis("minimum support", supports), yaxis=_axis("itemsets", itemsets))


def _describe(rules: Grid) -> list[str]:
    first = list(rules.columns).index("antecedent")
    texts = []
    for row in rules.text_rows():
        cells = dict(zip(rules.columns, map(_literal, row), strict=True))
        figures = ", ".join(f"{name} {cells[name]}" for name in ("confidence", "lift", "support"))
        groups = "".join(f"<br>{_literal(name)}: {cells[name]}" for name in rules.columns[:first])
        texts.append(f"{cells['antecedent']} → {cells['consequent']}<br>{figures}{groups}")
    return texts


def rule_scatter(rules: Grid) -> Any:
    lifts = rules.column("lift")
    rules = rules._replace(
        rows=[row for _, row in sorted(zip(lifts, rules.rows, strict=True), key=lambda pair: pair[0])]
    )
    marker = {"color": sorted(lifts), "colorscale": _LIFT_COLOURS, "colorbar": {"title": {"text": "lift"}}, "size": 7}
    points = {
        "type": "scatter",
        "x": rules.column("support"),
        "y": rules.column("confidence"),
        "mode": "markers",
        "marker": marker | {"opacity": 0.85},
        "hovertext": _describe(rules),
        "hoverinfo": "text",
    }
    return _figure(
        rules.title, points, xaxis=_axis("support", rules.column("support")), yaxis={"title": {"text": "confidence"}}
    )


def item_network(rules: Grid) -> Any:
    """Items, joined where one is in a rule's antecedent and the other in its consequent."""
    networkx = optional("networkx")
    graph = networkx.Graph()
    for antecedent, consequent, lift in zip(*map(rules.column, ("antecedent", "consequent", "lift")), strict=True):
        for pair in ((format_cell(left), format_cell(right)) for left in antecedent for right in consequent):
            graph.add_edge(*pair, lift=max(lift, graph.get_edge_data(*pair, {"lift": 0})["lift"]))
    places = _lay_out(networkx, graph)
    ends = [end for edge in graph.edges for end in (places[edge[0]], places[edge[1]], (None, None))]
    edges: dict[str, Any] = {
        "type": "scatter",
        "mode": "lines",
        "line": {"color": _GREY, "width": 1},
        "hoverinfo": "skip",
    }

    def partners(item: str) -> str:
        best = sorted(graph[item].items(), key=lambda pair: -pair[1]["lift"])[:8]
        return f"<b>{_literal(item)}</b>" + "".join(f"<br>{_literal(n)}: lift {e['lift']:.3g}" for n, e in best)

    nodes = {
        "type": "scatter",
        "x": [places[item][0] for item in graph],
        "y": [places[item][1] for item in graph],
        "mode": "markers+text",
        "text": [_literal(item if len(item) <= _LONGEST_LABEL else item[:_LONGEST_LABEL] + "…") for item in graph],
        "textposition": "top center",
        "textfont": {"size": 11},
        "cliponaxis": False,
        "marker": {"color": _BLUE, "size": [7 + 3 * math.sqrt(graph.degree[item]) for item in graph]},
        "hovertext": [partners(item) for item in graph],
        "hoverinfo": "text",
    }
    edges |= {"x": [x for x, _ in ends], "y": [y for _, y in ends]}
    return _figure(rules.title, edges, nodes, xaxis={"visible": False}, yaxis={"visible": False}, height=680)


def _lay_out(networkx: Any, graph: Any) -> dict[str, tuple[float, float]]:
    """Each connected part by itself, in rows. Laid out together they repel each other into specks."""
    parts = sorted(map(sorted, networkx.connected_components(graph)), key=lambda part: (-len(part), part))
    sides = [math.sqrt(len(part)) for part in parts]
    width = 1.4 * math.sqrt(sum((side + 1) ** 2 for side in sides))
    for one, other, edge in graph.edges(data=True):  # Weak springs between hubs keep their labels apart.
        edge["weight"] = min(graph.degree[one], graph.degree[other]) ** -2
    places: dict[str, tuple[float, float]] = {}
    left = top = row_height = 0.0
    for part, side in zip(parts, sides, strict=True):
        if left + side > width:
            left, top, row_height = 0.0, top - row_height, 0.0
        spread = networkx.spring_layout(graph.subgraph(part), iterations=200, seed=0)
        # Ranks in place of coordinates keep the shape, and give each label a line of its own.
        ranks = np.array([spread[item] for item in part]).argsort(axis=0).argsort(axis=0) * side / len(part)
        places |= {item: (left + x, top - y) for item, (x, y) in zip(part, ranks.tolist(), strict=True)}
        left, row_height = left + side + 1, max(row_height, side + 0.6)
    return places
