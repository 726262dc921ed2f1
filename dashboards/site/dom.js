"use strict";
/* exported el, fill, table, card, sparkline, button */

// Children that are strings become text nodes, so nothing from a history is ever parsed as markup.
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// el("a.quiet", { href }, "text"). The attributes are optional; a function is a listener.
function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0] && rest[0].constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  return fill(element, rest);
}

function button(text, label, click) {
  return el("button", { type: "button", title: label, "aria-label": label, click }, text);
}

function card(title, ...content) {
  return el("section.card", el("h2", title), content);
}

// A column is [heading, classes]: ".number" aligns right, ".wide" is left out on a narrow screen.
function table(columns, rows) {
  const cell = (content, index) => el(`td${columns[index][1] || ""}`, content);
  const headings = columns.map(([text, classes]) => el(`th${classes || ""}`, text));
  return el("div.scroll", el("table",
    el("thead", el("tr", headings)),
    el("tbody", rows.map((cells) => el("tr", cells.map(cell))))));
}

function sparkline(values) {
  const namespace = "http://www.w3.org/2000/svg";
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  // Without a least span, a wobble of 0.1% would fill the height.
  const span = Math.max(high - low, Math.abs(high) * 0.1) || 1;
  const points = known.map((value, index) => [
    (index * 120) / Math.max(1, known.length - 1),
    14 - ((value - (low + high) / 2) / span) * 24,
  ].map((coordinate) => coordinate.toFixed(1)));
  const line = document.createElementNS(namespace, "polyline");
  line.setAttribute("points", points.join(" "));
  const picture = document.createElementNS(namespace, "svg");
  picture.setAttribute("class", "sparkline");
  picture.setAttribute("viewBox", "0 0 120 28");
  picture.setAttribute("preserveAspectRatio", "none");
  picture.setAttribute("aria-hidden", "true");
  return fill(picture, line);
}
