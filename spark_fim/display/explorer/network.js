// The first rules of the table as arrows between items. A rule of more than two items passes through a dot.

const NETWORK = {sizes: [10, 20, 40, 80], lineWidth: 135, lineHeight: 14, longestWord: 24, dot: 10, mostItems: 150};

const ruler = Object.assign(html("canvas").getContext("2d"), {font: "12px system-ui, sans-serif"});
const widthOf = text => ruler.measureText(text).width;

/** A label is wrapped and never cut, since its end may be all that tells two items apart. */
function wrapped(label) {
  const lines = [];
  for (const word of label.match(new RegExp(`\\S{1,${NETWORK.longestWord}}\\s*`, "gu")) ?? [""]) {
    if (lines.length && widthOf(lines.at(-1) + word.trim()) <= NETWORK.lineWidth) lines.push(lines.pop() + word);
    else lines.push(word);
  }
  return lines.map(line => line.trim());
}

function networkOf(listing, rows, most) {
  const [items, dots, rules] = [new Map(), [], []];
  function nodeOf(item) {
    if (!items.has(item)) {
      const lines = wrapped(listing.labels[item]);
      const size = {width: Math.max(...lines.map(widthOf)) + 14, height: lines.length * NETWORK.lineHeight + 8};
      items.set(item, {item, lines, ...size, neighbours: new Set()});
    }
    return items.get(item);
  }
  for (const row of listing.distinctRules(rows)) {
    if (rules.length === most || items.size >= NETWORK.mostItems) break;
    const [from, to] = listing.sides.map(side => side.values[row].map(nodeOf));
    const dot = from.length + to.length === 2 ? null : {width: NETWORK.dot, height: NETWORK.dot, neighbours: new Set()};
    const links = dot ? [...from.map(node => [node, dot]), ...to.map(node => [dot, node])] : [[from[0], to[0]]];
    for (const [tail, head] of links) {
      tail.neighbours.add(head);
      head.neighbours.add(tail);
    }
    if (dot) dots.push(dot);
    rules.push({row, dot, links, nodes: new Set([...from, ...to])});
  }
  return {items: [...items.values()], dots, rules};
}

/** From box edge to box edge. An arrow between items keeps to its right, which leaves room for the one back. */
function arrow(tail, head, thickness) {
  const length = Math.hypot(head.x - tail.x, head.y - tail.y);
  const [dx, dy] = [(head.x - tail.x) / length, (head.y - tail.y) / length];
  const lane = tail.lines && head.lines ? 5 : 0;
  const toSide = (size, heading, shift) => (size / 2 + 3 - Math.sign(heading) * shift) / Math.abs(heading);
  const edge = (node, way) =>
    node.lines ? Math.min(toSide(node.width, way * dx, -dy * lane), toSide(node.height, way * dy, dx * lane)) : 0;
  const at = (along, aside = 0) => [
    tail.x + dx * along - dy * (lane + aside),
    tail.y + dy * along + dx * (lane + aside),
  ];
  const tip = length - edge(head, -1);
  const [base, wing] = [head.lines ? tip - 7 - thickness : tip, 3 + thickness / 2];
  const shaft = svg("path", {d: `M${at(edge(tail, 1))}L${at(base)}`, "stroke-width": head.lines ? thickness : 1.2});
  return head.lines ? [shaft, svg("polygon", {points: [at(tip), at(base, wing), at(base, -wing)].join(" ")})] : [shaft];
}

function box(node, listeners) {
  const {x, y, width, height, lines} = node;
  return svg(
    "g",
    {class: "node", ...listeners},
    svg("rect", {x: x - width / 2, y: y - height / 2, width, height, rx: 5}),
    lines.map((line, at) => svg("text", {x, y: y + (at - (lines.length - 1) / 2) * NETWORK.lineHeight}, line)),
  );
}

function networkPanel(listing, filters, redraw) {
  const confidences = listing.column("number", "confidence").values;
  const size = html(
    "select",
    {"aria-label": "Rules in the network", change: redraw},
    NETWORK.sizes.map(most => html("option", {value: most}, `First ${most} rules`)),
  );
  size.selectedIndex = 1;

  function draw(rows, area, legend) {
    const {items, dots, rules} = networkOf(listing, rows, Number(size.value));
    const colours = liftColours(
      listing,
      rules.map(rule => rule.row),
      legend,
    );
    const {width, height} = layOut([...items, ...dots], area.clientWidth);
    const arrows = rules.map(({row, dot, links}) =>
      svg(
        "g",
        {class: "rule", stroke: colours.of(row), fill: colours.of(row)},
        svg("title", {}, listing.describe(row)),
        links.flatMap(([tail, head]) => arrow(tail, head, 0.8 + 3.7 * (confidences[row] || 0))),
        dot ? svg("circle", {cx: dot.x, cy: dot.y, r: NETWORK.dot / 2}) : [],
      ),
    );
    const focus = node =>
      rules.forEach((rule, at) => arrows[at].classList.toggle("dimmed", !!node && !rule.nodes.has(node)));
    const boxes = items.map(node =>
      box(node, {
        mouseenter: () => focus(node),
        mouseleave: () => focus(null),
        click: () => filters.pick(["any", [node.item]]),
      }),
    );
    area.replaceChildren(svg("svg", {width, height}, [...arrows].reverse(), boxes));
  }

  const explanation =
    "Arrows lead from antecedent to consequent, and are wider for a higher confidence. " +
    "A dot joins the items of a longer rule. Click an item to filter by it.";
  return plotPanel("Network", explanation, draw, size);
}
