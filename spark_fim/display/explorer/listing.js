// A table of rules or itemsets, held by column. A row is its number, and so is an item.

const formatter = options => new Intl.NumberFormat("en", options).format;
const whole = formatter({maximumFractionDigits: 0});
const threeDigits = formatter({minimumSignificantDigits: 3, maximumSignificantDigits: 3});
const ratio = value => {
  const size = Math.abs(value);
  return size >= 100 || size === 0 ? whole(value) : size < 1e-4 ? value.toExponential(1) : threeDigits(value);
};
const STYLES = {
  count: whole,
  ratio,
  share: value => `${ratio(100 * value)}%`,
  amount: formatter({minimumFractionDigits: 2, maximumFractionDigits: 2}),
};
const collator = new Intl.Collator("en", {numeric: true});

function formatNumber(column, value) {
  return Number.isNaN(value) ? "" : STYLES[column.style](value);
}

/** The least and greatest finite value among these rows. */
function extent(values, rows) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) {
    if (Number.isFinite(values[row])) [low, high] = [Math.min(low, values[row]), Math.max(high, values[row])];
  }
  return [low, high];
}

class Listing {
  constructor(data) {
    Object.assign(this, data);
    this.rows = this.columns[0].values.map((_, row) => row);
    for (const column of this.ofKind("number")) column.values = Float64Array.from(column.values, Number);
  }

  ofKind(kind) {
    return this.columns.filter(column => column.kind === kind);
  }

  column(kind, name) {
    return this.ofKind(kind).find(column => column.name === name);
  }

  get sides() {
    return ["antecedent", "consequent"].map(name => this.column("items", name));
  }

  text(column, row) {
    const value = column.values[row];
    if (column.kind === "items") return value.map(item => this.labels[item]).join(", ");
    return column.kind === "number" ? formatNumber(column, value) : column.texts[value];
  }

  /** A rule and its figures, for a tooltip. */
  describe(row) {
    const named = column => `${column.name} ${this.text(column, row)}`;
    const rule = this.sides.map(side => this.text(side, row)).join(" → ");
    return [rule, ...this.ofKind("group").map(named), this.ofKind("number").map(named).join(", ")].join("\n");
  }

  /** All rows by this column. Ties keep the default order, and blanks come last. */
  sorted(column, sign) {
    const keys = column.kind === "items" ? this.rows.map(row => this.text(column, row)) : column.values;
    const compare = column.kind === "items" ? collator.compare : (a, b) => (a > b) - (a < b);
    const isBlank = row => Number.isNaN(keys[row]);
    return [...this.rows].sort((a, b) => isBlank(a) - isBlank(b) || sign * compare(keys[a], keys[b]));
  }

  /** The first of these rows for each rule, since several groups may have the same one. */
  *distinctRules(rows) {
    const seen = new Set();
    const sides = this.sides;
    for (const row of rows) {
      const key = sides.map(side => side.values[row]).join(">");
      if (!seen.has(key)) yield row;
      seen.add(key);
    }
  }
}
