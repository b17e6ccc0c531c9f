// The page: a tab for each listing, and one for how they were made.

const PLOT_DELAY = 60; // Milliseconds. The table answers each key at once, and the plots once typing pauses.

function explorerTab(listing) {
  let timer;
  const filters = new Filters(listing, refresh);
  const table = new RowTable(listing, filters, refresh);
  const makers = listing.noun === "rules" ? [networkPanel, matrixPanel, scatterPanel] : [];
  const plots = makers.map(make => make(listing, filters, refresh));
  const scope = html("p", {class: "notice"}, `This page holds ${listing.scope}`);
  const main = html(
    "div",
    {},
    listing.isWhole ? [] : scope,
    table.element,
    plots.map(plot => plot.element),
  );

  function drawPlots() {
    clearTimeout(timer);
    main.ariaBusy = "true";
    timer = setTimeout(() => {
      if (main.clientWidth) for (const plot of plots) plot.show(table.rows);
      main.ariaBusy = "false";
    }, PLOT_DELAY);
  }

  function refresh() {
    table.show(filters.matching(table.order));
    drawPlots();
  }

  refresh();
  addEventListener("resize", drawPlots);
  const element = html("div", {class: "explorer"}, filters.element, main);
  return {title: listing.noun[0].toUpperCase() + listing.noun.slice(1), element, onOpen: drawPlots};
}

function factsTab(facts) {
  const list = pairs =>
    html(
      "dl",
      {},
      pairs.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    );
  const topics = Object.entries(facts).flatMap(([topic, pairs]) => [html("h2", {}, topic), list(pairs)]);
  return {title: "About", element: html("div", {class: "facts"}, topics)};
}

function start({headline, notes, facts, listings}) {
  const tabs = [...listings.map(data => explorerTab(new Listing(data))), factsTab(facts)];
  const buttons = tabs.map(tab => html("button", {type: "button", role: "tab", click: () => open(tab)}, tab.title));

  function open(chosen) {
    tabs.forEach((tab, at) => {
      tab.element.hidden = tab !== chosen;
      buttons[at].setAttribute("aria-selected", tab === chosen);
    });
    chosen.onOpen?.();
  }

  for (const tab of tabs) filled(tab.element, {role: "tabpanel", "aria-label": tab.title}, []);
  document.querySelector("header").append(...[headline, ...notes].map(text => html("p", {}, text)));
  document.body.append(
    html("nav", {role: "tablist"}, buttons),
    html(
      "main",
      {},
      tabs.map(tab => tab.element),
    ),
  );
  open(tabs[0]);
}

start(JSON.parse(document.getElementById("data").textContent));
