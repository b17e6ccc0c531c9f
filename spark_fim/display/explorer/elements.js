// Making elements. A string child is always a text node, so no name in the data can become markup.
// page.py joins these files into one module, in which they share a scope.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

/** Among the attributes, a function listens for the event of that name. */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function hint(text) {
  return html("p", {class: "hint"}, text);
}

function action(text, click) {
  return html("button", {type: "button", class: "action", click}, text);
}

/** A titled plot. `draw(rows, area, legend)` fills it, and is called only while there are rows. */
function plotPanel(name, explanation, draw, ...controls) {
  const area = html("div", {class: "plot scroll"});
  const legend = html("span", {class: "legend"});
  const bar = html("div", {class: "bar"}, html("h2", {}, name), legend, controls);
  return {
    element: html("section", {class: "panel", "aria-label": name}, bar, area, hint(explanation)),
    show(rows) {
      legend.replaceChildren();
      if (rows.length) draw(rows, area, legend);
      else area.replaceChildren(hint("No rule matches."));
    },
  };
}
