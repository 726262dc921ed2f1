"use strict";
/* global formatDate, formatTimeOfDay, shortCommit, themeColor */
/* exported chartConfig, chartDatasets */

const MOST_STACKED_COLUMNS = 250;
const MOST_DOTS = 120;
const DOTS = [["circle", 2], ["rectRot", 3.5], ["triangle", 3.5], ["rect", 3.5]];

function meansOfGroups(points, size) {
  const means = [];
  for (let start = 0; start < points.length; start += size) {
    const group = points.slice(start, start + size);
    const mean = (axis) => group.reduce((sum, point) => sum + point[axis], 0) / group.length;
    means.push({ x: mean("x"), y: mean("y") });
  }
  return means;
}

function stackedDataset(points, color, index) {
  const data = meansOfGroups(points, Math.ceil(points.length / MOST_STACKED_COLUMNS));
  if (data.length) {
    // Each commit is a column, so the first and the last reach half a place further out.
    data.unshift({ x: points[0].x - 0.5, y: data[0].y });
    data.push({ x: points[points.length - 1].x + 0.5, y: data[data.length - 1].y });
  }
  return { data, fill: index === 0 ? "origin" : "-1", stepped: "middle", backgroundColor: color,
    borderWidth: 0, pointRadius: 0 };
}

function chartDatasets(spec, [from, to]) {
  return spec.lines.map((line, index) => {
    const points = line.series.commits
      .map((x, point) => ({ x, y: line.values[point] }))
      .filter(({ x, y }) => x >= from && x <= to && y !== null)
      .sort((one, other) => one.x - other.x);
    const color = themeColor(line.color);
    if (spec.stacked) return stackedDataset(points, color, index);
    const few = points.length <= MOST_DOTS;
    // Each series has dots of its own shape, which also show where two lines coincide.
    const [pointStyle, radius] = DOTS[index % DOTS.length];
    return { data: points, borderColor: color, backgroundColor: color, borderJoinStyle: "round",
      borderWidth: few ? 1.5 : 1, pointStyle, pointRadius: few ? radius : 0,
      stepped: spec.isCount && "middle" };
  });
}

function drawNoiseBands({ ctx, scales: { x, y } }, line) {
  ctx.fillStyle = themeColor(line.color);
  ctx.globalAlpha = 0.16;
  for (const { first, last, value, noise } of line.levels || []) {
    const left = x.getPixelForValue(line.series.commits[first] - 0.5);
    const right = x.getPixelForValue(line.series.commits[last] + 0.5);
    const top = y.getPixelForValue(value + 2 * noise);
    ctx.fillRect(left, top, right - left, y.getPixelForValue(value - 2 * noise) - top);
  }
}

function drawChangeLines({ ctx, chartArea, scales }, markers) {
  ctx.globalAlpha = 0.7;
  ctx.setLineDash([3, 3]);
  for (const marker of markers) {
    const pixel = Math.round(scales.x.getPixelForValue(marker.position)) + 0.5;
    ctx.strokeStyle = themeColor(marker.tone);
    ctx.beginPath();
    ctx.moveTo(pixel, chartArea.top);
    ctx.lineTo(pixel, chartArea.bottom);
    ctx.stroke();
  }
}

function backdropPlugin(spec, afterLayout) {
  return {
    id: "backdrop",
    afterUpdate: afterLayout,
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea: { left, top, width, height } } = chart;
      ctx.save();
      ctx.beginPath();
      ctx.rect(left, top, width, height);
      ctx.clip();
      spec.lines.forEach((line) => drawNoiseBands(chart, line));
      drawChangeLines(chart, spec.markers);
      ctx.restore();
    },
  };
}

function commitAxis(benchmark) {
  return {
    type: "linear",
    grid: { display: false },
    afterBuildTicks(axis) {
      const step = Math.ceil((axis.max - axis.min) / Math.max(1, axis.chart.width / 120));
      axis.ticks = [];
      const first = Math.round(axis.min) + Math.floor(step / 2);
      for (let value = first; value < axis.max; value += step) axis.ticks.push({ value });
    },
    ticks: {
      color: themeColor("quiet"), maxRotation: 0, autoSkip: false,
      callback(position, _, ticks) {
        const { ids, times } = benchmark;
        const oneDay = ticks.length > 1 &&
          ticks.every(({ value }) => formatDate(times[value]) === formatDate(times[position]));
        return [shortCommit(ids[position]).slice(0, 12),
          (oneDay ? formatTimeOfDay : formatDate)(times[position])];
      },
    },
  };
}

function widenToNoiseBands(axis, lines) {
  const { min: from, max: to } = axis.chart.options.scales.x;
  for (const { series, levels = [] } of lines) {
    for (const { first, last, value, noise } of levels) {
      if (series.commits[last] < from || series.commits[first] > to) continue;
      axis.min = Math.min(axis.min, value - 2 * noise);
      axis.max = Math.max(axis.max, value + 2 * noise);
    }
  }
}

function valueAxis(spec) {
  const hasNegatives = spec.lines.some((line) => line.values.some((value) => value < 0));
  const allZero = spec.lines.every((line) => !line.values.some(Boolean));
  return {
    stacked: Boolean(spec.stacked),
    grid: { color: themeColor("line"), drawBorder: false, drawTicks: false },
    // Some room above and below, and enough that a wobble of 0.1% does not look like a storm.
    afterDataLimits(axis) {
      widenToNoiseBands(axis, spec.lines);
      const least = Math.abs(axis.max) * 0.02 || 1;
      const room = Math.max((axis.max - axis.min) * 0.08, (least - (axis.max - axis.min)) / 2,
        spec.isCount ? 1 : 0);
      axis.min = spec.stacked ? 0 : Math.max(axis.min - room, hasNegatives ? -Infinity : 0);
      axis.max += room;
    },
    afterFit(axis) {
      axis.width = Math.max(axis.width, 64);
    },
    ticks: {
      color: themeColor("quiet"), maxTicksLimit: 6, padding: 8,
      precision: spec.wholeTicks ? 0 : undefined,
      // Above a line of zeros, nanoseconds would only mislead.
      callback: (value) => (allZero && value ? "" : (spec.formatTick || spec.format)(value, 6)),
    },
  };
}

// Pointing, markers and selection are HTML above the canvas, so Chart.js handles no events.
function chartConfig(benchmark, spec, [from, to], afterLayout) {
  return {
    type: "line",
    data: { datasets: chartDatasets(spec, [from, to]) },
    plugins: [backdropPlugin(spec, afterLayout)],
    options: {
      animation: false, parsing: false, normalized: true, maintainAspectRatio: false, events: [],
      layout: { padding: { top: spec.stacked ? 4 : 24, right: 8 } },
      plugins: { legend: { display: false }, tooltip: { enabled: false } },
      scales: {
        x: { ...commitAxis(benchmark), min: from - 0.5, max: to + 0.5 },
        y: valueAxis(spec),
      },
    },
  };
}
