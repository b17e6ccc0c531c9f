// Antecedents by consequents, for the first rules of the table.

const MATRIX = {antecedents: 20, consequents: 18};

/** Each side's distinct item lists, with a row that has each, and the first rule in each cell. */
function matrixOf(listing, rows) {
  const [lefts, rights, cells] = [new Map(), new Map(), new Map()];
  const [antecedent, consequent] = listing.sides;
  const fits = (keys, key, most) => keys.has(key) || keys.size < most;
  for (const row of rows) {
    const [left, right] = [antecedent.values[row].join(), consequent.values[row].join()];
    if (!fits(lefts, left, MATRIX.antecedents) || !fits(rights, right, MATRIX.consequents)) continue;
    lefts.set(left, row);
    rights.set(right, row);
    if (!cells.has(`${left}>${right}`)) cells.set(`${left}>${right}`, row);
  }
  return {lefts: [...lefts], rights: [...rights], cells};
}

function matrixPanel(listing, filters) {
  const [antecedent, consequent] = listing.sides;
  const confidences = listing.column("number", "confidence").values;

  function draw(rows, area, legend) {
    const {lefts, rights, cells} = matrixOf(listing, rows);
    const colours = liftColours(listing, [...cells.values()], legend);
    const cell = row =>
      row === undefined
        ? html("td")
        : html(
            "td",
            {
              title: listing.describe(row),
              style: `background: ${colours.of(row)}; color: ${colours.isDark(row) ? "white" : "black"}`,
              click: () => filters.pick(...listing.sides.map(side => [side, side.values[row]])),
            },
            Number.isNaN(confidences[row]) ? "" : `${whole(100 * confidences[row])}%`,
          );
    // Rules with the same consequents come together as blocks.
    const firstColumn = ([left]) => rights.findIndex(([right]) => cells.has(`${left}>${right}`));
    lefts.sort((a, b) => firstColumn(a) - firstColumn(b));
    area.replaceChildren(
      html(
        "table",
        {class: "matrix"},
        html(
          "tr",
          {},
          html("th"),
          rights.map(([, row]) => html("th", {scope: "col"}, html("span", {}, listing.text(consequent, row)))),
        ),
        lefts.map(([left, row]) =>
          html(
            "tr",
            {},
            html("th", {scope: "row"}, listing.text(antecedent, row)),
            rights.map(([right]) => cell(cells.get(`${left}>${right}`))),
          ),
        ),
      ),
    );
  }

  const groups = listing.ofKind("group").length ? " Where groups share a rule, it shows the first in the table." : "";
  return plotPanel(
    "Matrix",
    `The table's first antecedents (down) by their consequents (across). A cell gives the confidence.${groups}`,
    draw,
  );
}
