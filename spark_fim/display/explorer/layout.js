// Placing a network's boxes so that linked ones are near and none overlap. The same network always looks the same.
// A node has a width, a height and a set of neighbours, and gets an x and a y for its centre.

const LAYOUT = {leastWidth: 120, roomPerLink: 34, gapX: 34, gapY: 30, margin: 16, rounds: 120};

/** The number of links from a node to each that it can reach. */
function stepsFrom(start) {
  const steps = new Map([[start, 0]]);
  for (const [node, own] of steps) {
    for (const next of node.neighbours) if (!steps.has(next)) steps.set(next, own + 1);
  }
  return steps;
}

/** Stress majorisation: moves each node to where its distances to the others best match their steps. */
function spread(part) {
  const steps = part.map(stepsFrom).map(own => part.map(other => own.get(other)));
  part.forEach((node, at) => {
    // A sunflower spiral starts no two nodes together.
    [node.x, node.y] = [Math.cos(2.4 * at), Math.sin(2.4 * at)].map(side => side * Math.sqrt(at));
  });
  for (let round = 0; round < LAYOUT.rounds && part.length > 1; round++) {
    part.forEach((node, at) => {
      let [x, y, total] = [0, 0, 0];
      part.forEach((other, to) => {
        if (other === node) return;
        const [dx, dy, wanted] = [node.x - other.x, node.y - other.y, steps[at][to]];
        const [weight, scale] = [1 / wanted ** 2, wanted / (Math.sqrt(dx * dx + dy * dy) || 1)];
        x += weight * (other.x + dx * scale);
        y += weight * (other.y + dy * scale);
        total += weight;
      });
      [node.x, node.y] = [x / total, y / total];
    });
  }
}

/** Labels are wide, so a part is turned to lie along the page, and stretched that way as far as there is room. */
function layFlat(part, room) {
  const mean = of => part.reduce((sum, node) => sum + of(node), 0) / part.length;
  const [x, y] = [mean(node => node.x), mean(node => node.y)];
  const angle =
    Math.atan2(
      2 * mean(n => (n.x - x) * (n.y - y)),
      mean(n => (n.x - x) ** 2 - (n.y - y) ** 2),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  for (const node of part) [node.x, node.y] = [node.x * cos + node.y * sin, node.y * cos - node.x * sin];
  const span = Math.max(...part.map(node => node.x)) - Math.min(...part.map(node => node.x));
  const widest = Math.max(...part.map(node => node.width));
  const crowding = Math.sqrt(part.reduce((ends, node) => ends + node.neighbours.size, 0) / (span + 1));
  const down = 50 + LAYOUT.roomPerLink * Math.min(crowding, 5);
  const wanted = Math.max(widest + 2 * LAYOUT.gapX, part.length > 3 ? 1.7 * down : 0);
  const across = Math.min(wanted, Math.max(room - widest - LAYOUT.gapX, LAYOUT.leastWidth) / (span || 1));
  for (const node of part) [node.x, node.y] = [node.x * across, node.y * down];
}

/** Sweeps downwards, and moves each box below any earlier one that it would touch. */
function separate(part) {
  const placed = [];
  for (const node of [...part].sort((a, b) => a.y - b.y)) {
    for (const other of placed) {
      if (Math.abs(node.x - other.x) >= (node.width + other.width) / 2 + LAYOUT.gapX / 2) continue;
      const gap = node.neighbours.has(other) ? LAYOUT.gapY : LAYOUT.gapY / 3;
      node.y = Math.max(node.y, other.y + (node.height + other.height) / 2 + gap);
    }
    placed.push(node);
  }
}

function boundsOf(nodes) {
  const edges = (centre, size, sign) => nodes.map(node => node[centre] + (sign * node[size]) / 2);
  const [left, top] = [Math.min(...edges("x", "width", -1)), Math.min(...edges("y", "height", -1))];
  return {
    left,
    top,
    width: Math.max(...edges("x", "width", 1)) - left,
    height: Math.max(...edges("y", "height", 1)) - top,
  };
}

/** Lays out each connected part by itself, and puts each at the highest place that has room. Returns the size. */
function layOut(nodes, width) {
  const {margin, gapX, gapY} = LAYOUT;
  const [waiting, parts, taken] = [new Set(nodes), [], []];
  for (const start of waiting) {
    parts.push([...stepsFrom(start).keys()]);
    for (const node of parts.at(-1)) waiting.delete(node);
  }
  for (const part of parts.sort((a, b) => b.length - a.length)) {
    spread(part);
    layFlat(part, width - 2 * margin);
    separate(part);
    const own = boundsOf(part);
    const lefts = [margin, ...taken.map(box => box.right).filter(left => left + own.width + margin <= width)];
    const above = left => taken.filter(box => box.left < left + own.width + gapX && box.right > left);
    const places = lefts.map(left => ({left, top: Math.max(margin, ...above(left).map(box => box.bottom))}));
    const {left, top} = places.sort((a, b) => a.top - b.top || a.left - b.left)[0];
    for (const node of part) [node.x, node.y] = [node.x + left - own.left, node.y + top - own.top];
    taken.push({left, right: left + own.width + gapX, bottom: top + own.height + gapY});
  }
  const all = boundsOf(nodes);
  return {width: all.width + 2 * margin, height: all.height + 2 * margin};
}
