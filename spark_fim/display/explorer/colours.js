// Lift as a colour: blues that darken as it rises, and orange for a rule that makes its consequent less likely.

const LIGHT = [158, 196, 232];
const DARK = [10, 42, 92];
const BELOW_ONE = "#e69a4c";

/** A scale over these rows, which it explains in `legend`. */
function liftColours(listing, rows, legend) {
  const lifts = listing.column("number", "lift").values;
  const [least, most] = extent(lifts, rows);
  const [low, high] = [Math.max(least, 1), Math.max(most, 1)];
  const depth = row => (high > low ? Math.min(Math.log(lifts[row] / low) / Math.log(high / low), 1) || 0 : 0.5);
  const blue = share => `rgb(${LIGHT.map((part, at) => Math.round(part + share * (DARK[at] - part)))})`;
  const swatch = style => html("i", {style});
  if (most >= 1) {
    legend.append(
      `lift ${ratio(low)}`,
      swatch(`background: linear-gradient(90deg, ${blue(0)}, ${blue(1)})`),
      ratio(high),
    );
  }
  if (least < 1) legend.append(swatch(`background: ${BELOW_ONE}; width: 1rem`), "lift under 1");
  return {
    of: row => (lifts[row] < 1 ? BELOW_ONE : blue(depth(row))),
    isDark: row => lifts[row] >= 1 && depth(row) > 0.5,
  };
}
