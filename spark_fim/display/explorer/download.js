// The filtered rows as a CSV file, made in the browser.

/** An apostrophe keeps a spreadsheet from running text as a formula. */
function csvText(text) {
  return `"${text.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;
}

function csvColumns(listing) {
  const hasNames = listing.labels.some((label, item) => label !== listing.codes[item]);
  const shown = column =>
    column.kind === "number"
      ? row => (Number.isNaN(column.values[row]) ? "" : column.values[row])
      : row => csvText(listing.text(column, row));
  const codes = column => row => csvText(column.values[row].map(item => listing.codes[item]).join(", "));
  return [
    ...listing.columns.map(column => [column.name, shown(column)]),
    ...(hasNames ? listing.ofKind("items") : []).map(column => [`${column.name} codes`, codes(column)]),
  ];
}

function downloadCsv(listing, rows) {
  const columns = csvColumns(listing);
  const lines = [columns.map(([name]) => csvText(name)), ...rows.map(row => columns.map(([, cell]) => cell(row)))];
  // Without the byte order mark, Excel garbles accents.
  const file = new Blob(["\ufeff", ...lines.map(cells => `${cells.join(",")}\r\n`)], {type: "text/csv"});
  const link = html("a", {href: URL.createObjectURL(file), download: `${listing.noun}.csv`});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
