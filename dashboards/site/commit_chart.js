"use strict";
/* global Chart, chartConfig, chartDatasets, el, fill, formatDate, listenToChart, shortCommit */
/* exported CommitChart, swatch */

function swatch(color) {
  return el("span.swatch", { style: { background: `var(--${color})` } });
}

// One chart over a benchmark's commits. `spec` has a title, a format for values, `markers`, and
// `lines` of { series, values, label, color, levels }. A line of shares also has `absolute` values.
// It is drawn once it scrolls into view.
class CommitChart {
  constructor(timeline, spec) {
    Object.assign(this, { timeline, spec, chart: null, cursor: null });
    this.canvas = el("canvas", { "aria-hidden": "true" });
    this.overlay = el("div");
    this.drag = el("div.span", { hidden: "" });
    this.crosshair = el("div.crosshair", { hidden: "" });
    this.readout = el("div.readout", { role: "status" });
    this.markers = spec.markers.map((marker) => el(`button.marker.${marker.tone}`, {
      type: "button", title: marker.label, "aria-label": marker.label, hidden: "",
      click: () => timeline.openChange(marker.series, marker.position),
    }, marker.symbol));
    this.plot = el("div.plot", { tabindex: 0, role: "group", "aria-label": `${spec.title} chart` },
      this.canvas, this.overlay, this.drag, this.crosshair, this.markers, this.readout);
    const legend = spec.stacked &&
      el("div.legend", spec.lines.map((line) => el("span", swatch(line.color), line.label)));
    this.element = el("section.card.chart",
      el("div.title", el("h2", spec.title), spec.remark && el("span.quiet", spec.remark)),
      this.plot, legend);
    this.watcher = new IntersectionObserver((entries) => {
      if (entries.some((entry) => entry.isIntersecting)) this.draw();
    });
    this.watcher.observe(this.plot);
  }

  draw() {
    this.watcher.disconnect();
    if (this.chart) return;
    if (typeof Chart === "undefined") {
      fill(this.plot, el("p.quiet", "This site was built without Chart.js."));
      return;
    }
    const { benchmark, range } = this.timeline;
    const config = chartConfig(benchmark, this.spec, range, (chart) => this.placeOverlay(chart));
    this.chart = new Chart(this.canvas, config);
    listenToChart(this.plot, this, this.timeline);
  }

  destroy() {
    this.watcher.disconnect();
    if (this.chart) this.chart.destroy();
  }

  update(rangeChanged) {
    if (!this.chart) return;
    if (!rangeChanged) return this.placeOverlay(this.chart);
    const [from, to] = this.timeline.range;
    Object.assign(this.chart.options.scales.x, { min: from - 0.5, max: to + 0.5 });
    this.chart.data.datasets = chartDatasets(this.spec, [from, to]);
    this.chart.update();
    this.pointAt(this.cursor);
  }

  placeOverlay({ scales: { x }, chartArea }) {
    const { range: [from, to], selection } = this.timeline;
    this.plot.style.setProperty("--top", `${chartArea.top}px`);
    this.plot.style.setProperty("--height", `${chartArea.height}px`);
    let previous = { pixel: -Infinity, row: 0 };
    this.spec.markers.forEach(({ position }, index) => {
      const marker = this.markers[index];
      marker.hidden = position < from || position > to;
      const pixel = x.getPixelForValue(position);
      previous = { pixel, row: pixel - previous.pixel < 20 ? (previous.row + 1) % 4 : 0 };
      Object.assign(marker.style, { left: `${pixel}px`, top: `${previous.row * 22}px` });
    });
    fill(this.overlay, selection.filter((at) => at >= from && at <= to).map((at) => {
      const pitch = x.getPixelForValue(at + 0.5) - x.getPixelForValue(at - 0.5);
      const width = Math.max(3, Math.min(22, pitch));
      const left = x.getPixelForValue(at) - width / 2;
      return el("div.span", { style: { left: `${left}px`, width: `${width}px` } });
    }));
  }

  positionAt(pixel) {
    const [from, to] = this.timeline.range;
    return Math.max(from, Math.min(to, Math.round(this.chart.scales.x.getValueForPixel(pixel))));
  }

  // A change point attracts a click that is within `reach` pixels of it.
  positionNear(pixel, reach) {
    const near = this.spec.markers.find(
      ({ position }) => Math.abs(this.chart.scales.x.getPixelForValue(position) - pixel) <= reach);
    return near ? near.position : this.positionAt(pixel);
  }

  readingsAt(position) {
    return this.spec.lines
      .map((line) => ({ line, value: line.values[line.series.pointAt.get(position)] }))
      .filter(({ value }) => value !== undefined && value !== null);
  }

  // Opens the commit in the series whose line is nearest to `height`.
  choose(position, extend, height) {
    const marker = this.spec.markers.find((known) => known.position === position);
    if (marker && !extend) return this.timeline.openChange(marker.series, position);
    const distance = ({ value }) =>
      Math.abs(this.chart.scales.y.getPixelForValue(value) - height) || 0;
    const [nearest] = this.readingsAt(position).sort((a, b) => distance(a) - distance(b));
    if (nearest) this.timeline.openCommit(nearest.line.series, position, extend);
  }

  showDrag(pixels) {
    this.drag.hidden = !pixels;
    if (!pixels) return;
    Object.assign(this.drag.style, { left: `${pixels[0]}px`, width: `${pixels[1] - pixels[0]}px` });
  }

  pointAt(position) {
    this.cursor = position;
    this.crosshair.hidden = position === null;
    if (position === null) return fill(this.readout);
    const { ids, times, messages } = this.timeline.benchmark;
    const pixel = this.chart.scales.x.getPixelForValue(position);
    this.crosshair.style.left = `${pixel}px`;
    fill(this.readout,
      el("div", el("code", shortCommit(ids[position])), ` ${formatDate(times[position])}`),
      el("div.clamp.quiet", messages[position]),
      this.readingsAt(position).map(({ line, value }) => el("div.reading",
        swatch(line.color), el("span.grow", line.label), el("b", this.spec.format(
          line.absolute ? line.absolute[line.series.pointAt.get(position)] : value, 4)))));
    const width = this.readout.offsetWidth;
    const left = pixel > this.chart.width / 2 ? pixel - width - 14 : pixel + 14;
    this.readout.style.left = `${Math.max(0, Math.min(left, this.chart.width - width))}px`;
  }
}
