"use strict";
/* exported listenToChart */

const DRAG_PIXELS = 6;

function listenToPointer(plot, chart, timeline) {
  let pressedAt = null;
  const pixelOf = (event) => event.clientX - plot.getBoundingClientRect().left;
  const isDrag = (event) =>
    pressedAt !== null && Math.abs(pixelOf(event) - pressedAt) > DRAG_PIXELS;
  const release = () => {
    pressedAt = null;
    chart.showDrag(null);
  };
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.target.closest(".marker")) return;
    pressedAt = pixelOf(event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (isDrag(event)) chart.showDrag([pressedAt, pixelOf(event)].sort((a, b) => a - b));
    chart.pointAt(chart.positionAt(pixelOf(event)));
  });
  plot.addEventListener("pointerup", (event) => {
    if (isDrag(event)) {
      const ends = [pressedAt, pixelOf(event)].map((pixel) => chart.positionAt(pixel));
      timeline.setRange(Math.min(...ends), Math.max(...ends));
    } else if (pressedAt !== null) {
      const height = event.clientY - plot.getBoundingClientRect().top;
      chart.choose(chart.positionNear(pixelOf(event), DRAG_PIXELS), event.shiftKey, height);
    }
    release();
  });
  plot.addEventListener("pointercancel", release);
  plot.addEventListener("pointerleave", () => chart.pointAt(null));
  // Browsers report a pinch on a touchpad as the wheel with Control.
  plot.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    timeline.zoom(event.deltaY < 0 ? 0.8 : 1.25, chart.positionAt(pixelOf(event)));
  }, { passive: false });
}

function listenToKeys(plot, chart, timeline) {
  plot.addEventListener("blur", () => chart.pointAt(null));
  plot.addEventListener("keydown", (event) => {
    if (event.target !== plot || event.ctrlKey || event.metaKey || event.altKey) return;
    const [from, to] = timeline.range;
    const cursor = chart.cursor === null ? to : chart.cursor;
    const moveTo = (position) => {
      if (position < from || position > to) timeline.pan(position < from ? -0.5 : 0.5);
      chart.pointAt(Math.max(0, Math.min(position, timeline.lastPosition)));
    };
    const action = {
      ArrowLeft: () => moveTo(chart.cursor === null ? to : cursor - 1),
      ArrowRight: () => moveTo(chart.cursor === null ? from : cursor + 1),
      Home: () => moveTo(from),
      End: () => moveTo(to),
      Enter: () => chart.choose(cursor, event.shiftKey),
      "+": () => timeline.zoom(0.5, cursor),
      "=": () => timeline.zoom(0.5, cursor),
      "-": () => timeline.zoom(2, cursor),
      0: () => timeline.setRange(0, timeline.lastPosition),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function listenToChart(plot, chart, timeline) {
  listenToPointer(plot, chart, timeline);
  listenToKeys(plot, chart, timeline);
}
