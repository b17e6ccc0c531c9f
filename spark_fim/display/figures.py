"""Interactive Plotly figures from plain tables. Needs the `plot` extra."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from itertools import product
from typing import Any

import numpy as np

from spark_fim.display.extras import optional
from spark_fim.display.grids import Grid, format_cell

_BLUE = "#2563a8"
_FIGURES = ("confidence", "lift", "support", "customers", "value", "llr", "rank")
_LIFT_COLOURS = [[0, "rgb(183, 208, 234)"], [0.5, "rgb(37, 99, 168)"], [1, "rgb(11, 31, 58)"]]
_LABEL_WIDTH = 22


def _literal(text: str) -> str:
    """Plotly reads tags and TeX in labels."""
    return escape(text, quote=False).replace("$", "&#36;")


def _figure(title: str, *traces: Any, **layout: Any) -> Any:
    style = {"template": "plotly_white", "showlegend": False, "margin": {"t": 60, "r": 20}, "hovermode": "closest"}
    layout["modebar"] = {"remove": ["sendChartToCloud", "sendDataToCloud"]}  # Buttons that upload the data.
    return optional("plotly.graph_objects").Figure(traces, {"title": {"text": _literal(title)}, **style, **layout})


def _axis(title: str, values: Sequence[float]) -> dict[str, Any]:
    """Logarithmic if the values span a power of ten, with ticks at 1, 2 and 5 while there is room."""
    span = max(values) / min(values) if min(values, default=0) > 0 else 1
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
        figures = ", ".join(f"{name} {cells[name]}" for name in _FIGURES if name in cells)
        groups = "".join(
            f"<br>{_literal(name)}: {cells[name]}" for name in rules.columns[:first] if name not in _FIGURES
        )
        texts.append(f"{cells['antecedent']} → {cells['consequent']}<br>{figures}{groups}")
    return texts


def _measured(rules: Grid) -> Grid:
    """Scored on other baskets, a rule may have no lift, and so no place in a plot."""
    return rules._replace(
        rows=[row for row, lift in zip(rules.rows, rules.column("lift"), strict=True) if lift is not None]
    )


def _lift_scale(lifts: list[float]) -> dict[str, Any]:
    return {"color": lifts, "colorscale": _LIFT_COLOURS, "colorbar": {"title": {"text": "lift"}}}


def rule_scatter(rules: Grid) -> Any:
    rules = _measured(rules)
    lifts = rules.column("lift")
    rules = rules._replace(
        rows=[row for _, row in sorted(zip(lifts, rules.rows, strict=True), key=lambda pair: pair[0])]
    )
    points = {
        "type": "scatter",
        "x": rules.column("support"),
        "y": rules.column("confidence"),
        "mode": "markers",
        "marker": {"size": 7, "opacity": 0.85, **_lift_scale(sorted(lifts))},
        "hovertext": _describe(rules),
        "hoverinfo": "text",
    }
    return _figure(
        rules.title, points, xaxis=_axis("support", rules.column("support")), yaxis={"title": {"text": "confidence"}}
    )


def item_network(rules: Grid) -> Any:
    """An arrow from each item of a rule's antecedent to each of its consequent, for the rule with the highest lift."""
    networkx, texts, rules = optional("networkx"), rules.item_texts(), _measured(rules)
    graph = networkx.DiGraph()
    described = zip(*map(rules.column, ("lift", "antecedent", "consequent")), _describe(rules), strict=True)
    for lift, *sides, text in sorted(described, key=lambda rule: rule[0]):
        graph.add_edges_from(
            product(*([format_cell(item, "", texts) for item in side] for side in sides)), lift=lift, rule=text
        )
    places = _lay_out(networkx, links := graph.to_undirected())
    edges = list(graph.edges(data=True))
    highest = max((edge["lift"] for *_, edge in edges), default=1)
    arrows = [_arrow(places[tail], places[head], max(edge["lift"], 0) / (highest or 1)) for tail, head, edge in edges]
    hints = {  # Near each arrow's head, so that both ways between two items have one.
        "type": "scatter",
        **_points(np.average([places[tail], places[head]], axis=0, weights=[1, 2]) for tail, head, _ in edges),
        "mode": "markers",
        "marker": {
            "opacity": 0,
            "size": 12,
            **_lift_scale([edge["lift"] for *_, edge in edges]),
            "cmin": 0,
            "cmax": highest,
        },
        "hovertext": [edge["rule"] for *_, edge in edges],
        "hoverinfo": "text",
    }
    nodes = {
        "type": "scatter",
        **_points(places[item] for item in graph),
        "mode": "markers+text",
        "text": ["<br>".join(map(_literal, textwrap.wrap(item, _LABEL_WIDTH))) for item in graph],
        "textposition": [_clear_side(places[item], [places[n] for n in links[item]]) for item in graph],
        "textfont": {"size": 11},
        "cliponaxis": False,
        "marker": {"color": _BLUE, "size": 9},
        "hoverinfo": "skip",
    }
    hidden = {"visible": False}
    return _figure(rules.title, hints, nodes, annotations=arrows, xaxis=hidden, yaxis=hidden, height=760)


def _clear_side(place: tuple[float, float], neighbours: list[tuple[float, float]]) -> str:
    """An item's label goes above or below it, away from most of its arrows."""
    return "top center" if np.sign(np.subtract(neighbours, place)[:, 1]).sum() <= 0 else "bottom center"


def _points(places: Iterable[Any]) -> dict[str, list[float]]:
    return dict(zip("xy", np.reshape(list(places), (-1, 2)).T.tolist(), strict=True))


def _arrow(tail: tuple[float, float], head: tuple[float, float], strength: float) -> dict[str, Any]:
    ends = dict(zip(("ax", "ay", "x", "y"), (*tail, *head), strict=True))
    colour = optional("plotly.colors").sample_colorscale(_LIFT_COLOURS, strength)[0]
    look = {"arrowhead": 2, "arrowwidth": 1 + 2 * strength, "arrowcolor": colour, "standoff": 6, "startstandoff": 6}
    return {"axref": "x", "ayref": "y", "text": "", "opacity": 0.7, **ends, **look}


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
