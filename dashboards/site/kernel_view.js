"use strict";
/* global Timeline, card, changeMarkers, el, fill, formatDate, formatDuration, formatNumber,
   formatPercent, linkTo, table */
/* exported KernelView */

// The commits at which a kernel appeared, went, or changed its name or resources.
function kernelMilestones(benchmark, series, history) {
  const describe = (kernel) =>
    (kernel ? `${kernel.name} ${kernel.registers} ${kernel.occupancy}` : "");
  const rows = history.flatMap((kernel, point) => {
    if (describe(kernel) === describe(history[point - 1])) return [];
    const position = series.commits[point];
    const commit = [benchmark.commitLink(series, point),
      el("span.quiet", ` ${formatDate(benchmark.times[position])} `), benchmark.messages[position]];
    if (!kernel) return [[commit, el("span.quiet", "gone"), "", "", ""]];
    return [[commit, el("code", kernel.name), formatDuration(kernel.ns), kernel.registers,
      kernel.occupancy !== null && formatPercent(kernel.occupancy)]];
  });
  const columns = [["Since"], ["Name", ".kernel"], ["Per step", ".number.wide"],
    ["Registers", ".number"], ["Occupancy", ".number.wide"]];
  return card("Names and resources", table(columns, rows.reverse()));
}

class KernelView {
  constructor(benchmark, series, kernels, identity) {
    this.history = kernels.points.map((_, point) => kernels.at(point, identity));
    this.series = series;
    this.title = this.history.filter(Boolean).pop().name;
    this.timeline = new Timeline(benchmark);
    this.charts = el("div.charts");
    const back = linkTo({ benchmark: benchmark.name, series: series.key });
    this.element = el("div",
      el("p.quiet", el("a", { href: back }, `← ${benchmark.name}`), ` · ${series.label}`),
      el("h1.kernel", el("code", this.title)),
      this.timeline.toolbar, this.charts, kernelMilestones(benchmark, series, this.history));
  }

  redraw() {
    const { series, timeline } = this;
    const markers = changeMarkers(timeline.benchmark, [series]);
    const chart = (title, key, format, isCount) => {
      const values = this.history.map((kernel) => kernel && kernel[key]);
      const lines = [{ series, values, label: title, color: series.color }];
      return values.some((value) => value !== null) &&
        timeline.addChart({ title, lines, markers, format, isCount, wholeTicks: true });
    };
    timeline.removeCharts();
    fill(this.charts,
      chart("Time per step", "ns", formatDuration, false),
      chart("Registers per thread", "registers", formatNumber, true),
      chart("Calls per step", "calls", formatNumber, true));
  }

  update(route) {
    this.timeline.update(route);
    if (!this.timeline.charts.length) this.redraw();
  }
}
