"use strict";
/* global CommitChart, button, countOf, el, formatDate, formatNumber, go, shortCommit */
/* exported Timeline, changeMarkers, NO_SELECTION */

const NO_SELECTION = { change: null, base: null, new: null, kernel: null };

// The change points of these series at which `metric` moved, or all of them, from left to right.
function changeMarkers(benchmark, allSeries, metric) {
  return allSeries.flatMap((series) => series.changes.flatMap((change) => {
    const shift = change.shifts.find((known) => !metric || known.metric === metric);
    if (!shift) return [];
    const accepted = shift.worse && change.accepted !== null;
    const kind = accepted ? "Accepted change" : shift.worse ? "Regression" : "Improvement";
    return [{
      series,
      position: series.commits[change.point],
      tone: accepted ? "notice" : shift.worse ? "bad" : "good",
      symbol: accepted ? "✓" : shift.after > shift.before ? "▲" : "▼",
      label: `${kind} in ${series.label} at ${shortCommit(benchmark.idOf(series, change.point))}`,
    }];
  })).sort((one, other) => one.position - other.position);
}

// The range of commits and the selection that all charts of a view share.
class Timeline {
  constructor(benchmark) {
    Object.assign(this, { benchmark, charts: [], selection: [] });
    this.lastPosition = benchmark.ids.length - 1;
    this.range = [0, this.lastPosition];
    this.caption = el("span.quiet.grow");
    this.toolbar = el("div.toolbar",
      el("div.buttons", { role: "group", "aria-label": "Zoom" },
        button("+", "Zoom in", () => this.zoom(0.5)),
        button("−", "Zoom out", () => this.zoom(2)),
        button("←", "Earlier commits", () => this.pan(-0.5)),
        button("→", "Later commits", () => this.pan(0.5)),
        this.lastPosition > 50 && button("Last 50", "Last 50 commits",
          () => this.setRange(this.lastPosition - 49, this.lastPosition)),
        button("All", "All commits", () => this.setRange(0, this.lastPosition))),
      this.caption,
      el("span.quiet.wide",
        "Drag to zoom · click a commit, shift-click another · keys: ← → Enter + −"));
  }

  addChart(spec) {
    this.charts.push(new CommitChart(this, { markers: [], ...spec }));
    return this.charts[this.charts.length - 1].element;
  }

  removeCharts() {
    this.charts.splice(0).forEach((chart) => chart.destroy());
  }

  update(route) {
    const { benchmark } = this;
    const known = (...names) => names.map((name) => benchmark.positionOf(route.get(name)));
    const [first = 0, last = this.lastPosition] = known("from", "to");
    const [from, to] = [Math.min(first, last), Math.max(first, last)];
    const changed = from !== this.range[0] || to !== this.range[1];
    this.range = [from, to];
    this.selection = known("change", "base", "new").filter((position) => position !== undefined);
    const total = countOf(this.lastPosition + 1, "commit");
    const shown = to - from === this.lastPosition ? "" : `${formatNumber(to - from + 1)} of `;
    const [start, end] = this.range.map((position) => formatDate(benchmark.times[position]));
    this.caption.textContent = `${shown}${total}, ${start === end ? start : `${start} to ${end}`}`;
    this.charts.forEach((chart) => chart.update(changed));
  }

  setRange(first, last) {
    const span = Math.min(this.lastPosition, Math.max(3, Math.round(last - first)));
    const from = Math.max(0, Math.min(Math.round(first), this.lastPosition - span));
    const idUnless = (position, end) => (position === end ? null : this.benchmark.ids[position]);
    go({ from: idUnless(from, 0), to: idUnless(from + span, this.lastPosition) }, true);
  }

  zoom(factor, position) {
    const [from, to] = this.range;
    const selected = this.selection.find((at) => at >= from && at <= to);
    const fixed = [position, selected, (from + to) / 2].find((at) => at !== undefined);
    this.setRange(fixed - (fixed - from) * factor, fixed + (to - fixed) * factor);
  }

  pan(share) {
    const [from, to] = this.range;
    this.setRange(from + (to - from) * share, to + (to - from) * share);
  }

  openChange(series, position) {
    go({ ...NO_SELECTION, series: series.key, change: this.benchmark.ids[position] });
  }

  // Compares it with the commit before, or with the selected one if `extend` is set.
  openCommit(series, position, extend) {
    const point = series.pointAt.get(position);
    const before = series.commits[point > 0 ? point - 1 : Math.min(1, series.commits.length - 1)];
    const [other = before] = extend ? this.selection.slice(-1) : [];
    const [base, latest] = [other, position]
      .sort((a, b) => a - b).map((at) => this.benchmark.ids[at]);
    go({ ...NO_SELECTION, series: series.key, base, new: latest });
  }
}
