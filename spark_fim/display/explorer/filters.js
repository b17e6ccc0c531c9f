// The filters: groups, items on each side, and a range for each measure.

const SIDE_TITLES = {antecedent: "If (antecedent) has", consequent: "Then (consequent) has"};
const TERMS = /\s*"(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]+/g;

const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const quoted = text => `"${text.replace(/["\\]/g, "\\$&")}"`;

class Filters {
  constructor(listing, onChange) {
    this.listing = listing;
    this.onChange = onChange;
    this.searchable = listing.labels.map((label, item) => folded(`${label} ${listing.codes[item]}`));
    this.tests = []; // Each gives a test of a row, or nothing while its control is blank.
    this.searches = new Map();
    const lists = listing.ofKind("items");
    this.element = html(
      "aside",
      {class: "filters", "aria-label": "Filters", input: onChange},
      listing.ofKind("group").map(column => this.groupSelector(column)),
      lists.length > 1 ? lists.map(column => this.search(SIDE_TITLES[column.name], column, [column])) : [],
      this.search(lists.length > 1 ? "Either side has" : "Has", "any", lists),
      this.search("Without", "none", lists),
      hint("Part of a name or code. Separate items with commas. Quotes match a whole name."),
      html(
        "div",
        {class: "ranges"},
        html("span"),
        html("b", {}, "from"),
        html("b", {}, "to"),
        listing.ofKind("number").flatMap(column => this.range(column)),
        this.range(this.sizes(lists)),
      ),
      action("Clear filters", () => this.clear()),
    );
  }

  matching(rows) {
    return this.tests
      .map(make => make())
      .filter(Boolean)
      .reduce((left, test) => left.filter(test), rows);
  }

  /** Fill search boxes with exactly these items. Each pair is a list column or "any", and its items. */
  pick(...pairs) {
    for (const [box, items] of pairs) {
      (this.searches.get(box) ?? this.searches.get("any")).value = items
        .map(item => quoted(this.listing.labels[item]))
        .join(", ");
    }
    this.onChange();
  }

  clear() {
    for (const control of this.element.querySelectorAll("input, select")) control.value = "";
    this.onChange();
  }

  groupSelector(column) {
    const options = column.texts.map((text, code) => html("option", {value: code}, text));
    const select = html("select", {"aria-label": column.name}, html("option", {value: ""}, "All groups"));
    for (const option of options) select.append(option);
    this.tests.push(() => {
      const chosen = select.value && Number(select.value);
      return chosen !== "" && (row => column.values[row] === chosen);
    });
    return html("label", {}, column.name, select);
  }

  search(title, key, columns) {
    const input = html("input", {type: "search"});
    this.searches.set(key, input);
    this.tests.push(() => {
      const terms = (input.value.match(TERMS) ?? []).map(term => term.trim()).filter(Boolean);
      const wanted = terms.map(term => this.itemsMatching(term));
      const holds = (row, matches) => columns.some(column => column.values[row].some(item => matches[item]));
      if (key === "none") return terms.length && (row => !wanted.some(matches => holds(row, matches)));
      return terms.length && (row => wanted.every(matches => holds(row, matches)));
    });
    return html("label", {}, title, input);
  }

  itemsMatching(term) {
    const {labels, codes} = this.listing;
    if (/^".*"$/.test(term)) {
      const name = term.slice(1, -1).replace(/\\(.)/g, "$1");
      const names = [labels, codes].find(own => own.includes(name));
      return names ? names.map(own => own === name) : labels.map(label => folded(label) === folded(name));
    }
    const words = folded(term).split(/\s+/);
    return this.searchable.map(text => words.every(word => text.includes(word)));
  }

  sizes(lists) {
    const values = this.listing.rows.map(row => lists.reduce((sum, column) => sum + column.values[row].length, 0));
    return {name: "size", meaning: "The number of items.", style: "count", values};
  }

  range(column) {
    const isShare = column.style === "share";
    const [low, high] = extent(column.values, this.listing.rows).map((limit, end) =>
      html("input", {
        type: "number",
        step: "any",
        placeholder: Number.isFinite(limit) ? ratio(isShare ? 100 * limit : limit).replace(/\.0+$/, "") : "",
        "aria-label": `${column.name} ${end ? "to" : "from"}`,
      }),
    );
    // Rounding undoes the division's error, so that a rule exactly on a limit stays.
    const limit = input => (isShare ? Number((input.valueAsNumber / 100).toPrecision(15)) : input.valueAsNumber);
    for (const [input, sign] of [
      [low, 1],
      [high, -1],
    ]) {
      this.tests.push(() => {
        const bar = sign * limit(input);
        return !Number.isNaN(bar) && (row => sign * column.values[row] >= bar);
      });
    }
    return [html("span", {title: column.meaning}, column.name + (isShare ? "\u00a0%" : "")), low, high];
  }
}
