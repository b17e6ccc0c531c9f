// Every filtered rule as a point. A canvas stays quick with tens of thousands.

const SCATTER = {height: 420, left: 70, right: 24, top: 14, bottom: 46, reach: 12};

/** Logarithmic if the values are positive and span a power of ten. */
function axis(column, rows, from, to) {
  const [low, high] = extent(column.values, rows);
  const isLog = low > 0 && high / low > 10;
  const scaled = isLog ? Math.log10 : value => value;
  const margin = (scaled(high) - scaled(low)) * 0.04 || Math.abs(low) * 0.1 || 1;
  const [start, end] = [scaled(low) - margin, scaled(high) + margin];
  const ticks = isLog ? logTicks(start, end) : evenTicks(start, end, column.style === "count" ? 1 : 0);
  return {ticks, place: value => from + ((scaled(value) - start) / (end - start)) * (to - from)};
}

function multiples(step, start, end) {
  const first = Math.ceil(start / step);
  return Array.from({length: Math.floor(end / step) - first + 1}, (_, at) => (first + at) * step);
}

function evenTicks(start, end, leastStep) {
  const unit = 10 ** Math.floor(Math.log10((end - start) / 8));
  const step = [1, 2, 5, 10].map(times => times * unit).find(each => (end - start) / each <= 8);
  return multiples(Math.max(step, leastStep), start, end);
}

function logTicks(start, end) {
  const powers = multiples(Math.ceil((end - start) / 8), start - 1, end);
  const ticks = powers.flatMap(power => (end - start < 3.5 ? [1, 2, 5] : [1]).map(times => times * 10 ** power));
  return ticks.filter(tick => Math.log10(tick) >= start && Math.log10(tick) <= end);
}

function drawAxes(pen, width, columns, [across, up]) {
  const {height, left, right, top, bottom} = SCATTER;
  const label = (column, tick) => formatNumber(column, tick).replace(/(\.\d*[1-9])0+(?=%|$)|\.0+(?=%|$)/, "$1");
  const line = (x, y, wide, high) => Object.assign(pen, {fillStyle: "#e4e8ed"}).fillRect(x, y, wide, high);
  const write = (text, x, y, textAlign) => Object.assign(pen, {fillStyle: "#566270", textAlign}).fillText(text, x, y);
  Object.assign(pen, {font: "12px system-ui, sans-serif", textBaseline: "middle"});
  for (const tick of across.ticks) {
    line(across.place(tick), top, 1, height - top - bottom);
    write(label(columns[0], tick), across.place(tick), height - bottom + 12, "center");
  }
  for (const tick of up.ticks) {
    line(left, up.place(tick), width - left - right, 1);
    write(label(columns[1], tick), left - 6, up.place(tick), "right");
  }
  write(columns[0].name, (left + width - right) / 2, height - 13, "center");
  pen.save();
  pen.rotate(-Math.PI / 2);
  write(columns[1].name, (bottom - top - height) / 2, 12, "center");
  pen.restore();
}

function scatterPanel(listing, filters, redraw) {
  const measures = listing.ofKind("number");
  const selectors = [
    ["Across", "support"],
    ["Up", "confidence"],
  ].map(([title, name]) => {
    const select = html(
      "select",
      {"aria-label": title, change: redraw},
      measures.map(each => html("option", {}, each.name)),
    );
    select.selectedIndex = measures.indexOf(listing.column("number", name) ?? listing.column("number", "lift"));
    return select;
  });

  function draw(matching, area, legend) {
    const columns = selectors.map(select => measures[select.selectedIndex]);
    const rows = matching.filter(row => columns.every(column => Number.isFinite(column.values[row])));
    if (!rows.length) return area.replaceChildren(hint("These measures are not finite for any matching rule."));
    const {height, left, right, top, bottom, reach} = SCATTER;
    const width = area.clientWidth;
    const axes = [axis(columns[0], rows, left, width - right), axis(columns[1], rows, height - bottom, top)];
    const [xs, ys] = axes.map((each, at) => rows.map(row => each.place(columns[at].values[row])));
    const canvas = html("canvas", {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
      style: `width: ${width}px; height: ${height}px`,
      role: "img",
      "aria-label": `${whole(rows.length)} rules by ${columns[0].name} and ${columns[1].name}`,
    });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    drawAxes(pen, width, columns, axes);
    const colours = liftColours(listing, rows, legend);
    pen.globalAlpha = 0.8;
    for (let at = rows.length - 1; at >= 0; at--) {
      // The table's first rules lie on top.
      pen.fillStyle = colours.of(rows[at]);
      pen.beginPath();
      pen.arc(xs[at], ys[at], rows.length > 1000 ? 2.2 : 4, 0, 2 * Math.PI);
      pen.fill();
    }

    const tip = html("div", {class: "tip", hidden: ""});
    function nearest({offsetX, offsetY}) {
      let [best, least] = [undefined, reach];
      rows.forEach((row, at) => {
        const distance = Math.hypot(xs[at] - offsetX, ys[at] - offsetY);
        if (distance < least) [best, least] = [row, distance];
      });
      return best;
    }
    canvas.onmousemove = event => {
      const [row, x, y] = [nearest(event), event.offsetX, event.offsetY];
      tip.hidden = row === undefined;
      tip.textContent = tip.hidden ? "" : listing.describe(row);
      tip.style.cssText =
        (x < width / 2 ? `left: ${x + reach}px;` : `right: ${width - x + reach}px;`) +
        (y < height / 2 ? `top: ${y}px` : `bottom: ${height - y}px`);
    };
    canvas.onmouseleave = () => (tip.hidden = true);
    canvas.onclick = event => {
      const row = nearest(event);
      if (row !== undefined) filters.pick(...listing.sides.map(side => [side, side.values[row]]));
    };
    area.replaceChildren(canvas, tip);
  }

  const controls = selectors.map(select => html("label", {}, `${select.ariaLabel} `, select));
  return plotPanel(
    "Scatter",
    "A point for each matching rule. Point at one to read it, or click to filter by it.",
    draw,
    ...controls,
  );
}
