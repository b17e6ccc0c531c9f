// The table, a page at a time, with headings that sort it.

const PAGE_SIZES = [10, 25, 100, 500];

class RowTable {
  constructor(listing, filters, onSort) {
    Object.assign(this, {listing, filters, onSort, order: listing.rows, rows: [], first: 0});
    this.headings = listing.columns.map(column =>
      html(
        "th",
        {class: column.kind, scope: "col", title: column.meaning},
        html("button", {type: "button", click: () => this.sortBy(column)}, column.name),
      ),
    );
    const leading = listing.column("number", listing.noun === "rules" ? "strength" : "freq");
    this.headings[listing.columns.indexOf(leading)]?.setAttribute("aria-sort", "descending");
    this.body = html("tbody");
    this.status = html("output");
    this.size = html(
      "select",
      {"aria-label": "Rows on a page", change: () => this.turnTo(0)},
      PAGE_SIZES.map(size => html("option", {value: size}, `${size} rows`)),
    );
    this.size.selectedIndex = listing.noun === "rules" ? 0 : 1; // Rules leave room for their plots.
    this.previous = action("Previous", () => this.turnTo(this.first - this.pageSize));
    this.next = action("Next", () => this.turnTo(this.first + this.pageSize));
    this.download = action("Download CSV", () => downloadCsv(listing, this.rows));
    const table = html("table", {class: "rows"}, html("thead", {}, html("tr", {}, this.headings)), this.body);
    this.element = html(
      "section",
      {class: "panel"},
      html("div", {class: "bar"}, this.status, this.previous, this.next, this.size, this.download),
      html("div", {class: "scroll"}, table),
    );
  }

  get pageSize() {
    return Number(this.size.value);
  }

  sortBy(column) {
    const heading = this.headings[this.listing.columns.indexOf(column)];
    const highestFirst = column.kind === "number" && !/^(rank|[pq]_value)$/.test(column.name);
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : highestFirst;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.order = this.listing.sorted(column, descending ? -1 : 1);
    this.onSort();
  }

  show(rows) {
    this.rows = rows;
    this.download.disabled = !rows.length;
    this.turnTo(0);
  }

  turnTo(first) {
    const {listing, rows} = this;
    const page = rows.slice(first, first + this.pageSize);
    const range = page.length < rows.length ? `, showing ${whole(first + 1)} to ${whole(first + page.length)}` : "";
    this.first = first;
    this.status.textContent = `${whole(rows.length)} of ${whole(listing.rows.length)} ${listing.noun} match${range}`;
    this.previous.disabled = first === 0;
    this.next.disabled = first + page.length >= rows.length;
    this.body.replaceChildren(
      ...page.map(row =>
        html(
          "tr",
          {},
          listing.columns.map(column => this.cell(column, row)),
        ),
      ),
    );
  }

  cell(column, row) {
    if (column.kind !== "items") return html("td", {class: column.kind}, this.listing.text(column, row));
    const {labels, codes} = this.listing;
    return html(
      "td",
      {class: "items"},
      column.values[row].map(item =>
        html(
          "button",
          {
            type: "button",
            class: "item",
            title: `Filter by ${codes[item]}`,
            click: () => this.filters.pick([column, [item]]),
          },
          labels[item],
        ),
      ),
    );
  }
}
