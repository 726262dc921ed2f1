"use strict";
/* global card, currentRoute, el, fill, formatDuration, formatNumber, formatPercent, linkTo,
   sparkline, table */
/* exported kernelLink, truncatedTable, kernelTable */

function kernelLink(series, kernels, identity, text) {
  const benchmark = currentRoute().get("benchmark");
  const href = linkTo({ benchmark, series: series.key, kernel: kernels.identities[identity] });
  return el("a", { href }, el("code", text));
}

// Shows the first rows, and the rest on request.
function truncatedTable(columns, items, cellsOf) {
  const shown = 10;
  const body = el("div", { tabindex: -1 }, table(columns, items.slice(0, shown).map(cellsOf)));
  const more = el("button.link", {
    type: "button",
    click() {
      fill(body, table(columns, items.map(cellsOf))).focus({ preventScroll: true });
      more.remove();
    },
  }, `Show all ${items.length}`);
  return el("div", body, items.length > shown && el("p", more));
}

// The last commit's kernels, most time first, and then those that have gone.
function kernelTable(series, kernels) {
  const last = kernels.points.length - 1;
  const recent = [...kernels.points.keys()].slice(-100);
  const items = kernels.identities
    .map((name, identity) => kernels.at(last, identity) || { name, identity, ns: null })
    .sort((one, other) => other.ns - one.ns);
  const total = items.reduce((sum, kernel) => sum + kernel.ns, 0);
  const columns = [["Kernel", ".kernel"], ["Per step", ".number"], ["Share", ".number.wide"],
    ["Calls", ".number.wide"], ["Registers", ".number"], ["Occupancy", ".number.wide"],
    ["Trend", ".wide"]];
  const cellsOf = ({ identity, name, ns, calls, registers, occupancy }) => {
    const trend = recent.map((point) => (kernels.at(point, identity) || { ns: 0 }).ns);
    const figures = ns === null ? [el("span.quiet", "gone"), "", "", "", ""] : [
      formatDuration(ns), formatPercent(ns / total || 0), formatNumber(calls), registers,
      occupancy !== null && formatPercent(occupancy)];
    return [kernelLink(series, kernels, identity, name), ...figures, sparkline(trend)];
  };
  return card(`Kernels of ${series.label}`, truncatedTable(columns, items, cellsOf));
}
