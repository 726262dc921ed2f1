"use strict";
/* global el */
/* exported formatNumber, formatDuration, formatPercent, formatDate, shortCommit, changeText,
   deltaText, statusBadge, STATUSES, countOf, causeText, formatTimeOfDay */

// Worst first.
const STATUSES = {
  regressed: { label: "Regressed", help: "A lasting change for the worse, not accepted" },
  suspect: { label: "Suspect", help: "The last result is worse: an outlier, or a new level" },
  accepted: { label: "Accepted", help: "A change for the worse that was intended" },
  changed: { label: "Changed", help: "More dispatches, syncs, copies or waiting; no slower" },
  improved: { label: "Improved", help: "A lasting change for the better" },
  steady: { label: "Steady", help: "No lasting change in the last 100 commits" },
  "too-short": { label: "New", help: "Too few commits to judge" },
};

const numberFormats = new Map();

function formatNumber(value, digits = 4) {
  const whole = Math.abs(value) >= 10 ** (digits - 1);
  const key = whole ? 0 : digits;
  if (!numberFormats.has(key)) {
    const options = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
    numberFormats.set(key, new Intl.NumberFormat("en-US", options));
  }
  return numberFormats.get(key).format(value);
}

function formatDuration(ns, digits = 3) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [scale, unit] = units.find(([size]) => Math.abs(ns) >= size * 0.9995) || [1, "ns"];
  return ns === 0 ? "0" : `${formatNumber(ns / scale, digits)}\u00a0${unit}`;
}

function formatPercent(fraction) {
  const percent = Math.abs(fraction * 100);
  return `${percent < 9.95 ? percent.toFixed(1) : formatNumber(percent, 2)}%`;
}

function formatDate(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 10);
}

function formatTimeOfDay(seconds) {
  return `${new Date(seconds * 1000).toISOString().slice(11, 16)} UTC`;
}

function countOf(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function shortCommit(id) {
  return /^[0-9a-f]{32,}$/.test(id) ? id.slice(0, 10) : id;
}

// `worse` is true or false, or null where the change is within the noise.
function changeText(before, after, worse) {
  if (before === after) return el("span.quiet", "same");
  const size = before === 0 ? "from 0" : formatPercent((after - before) / before);
  const tone = worse === null ? "quiet" : worse ? "bad" : "good";
  return el(`span.${tone}`, `${after > before ? "+" : "−"}${size}`);
}

function deltaText(ns, isNoise = false) {
  if (Math.round(ns) === 0) return el("span.quiet", "same");
  const tone = isNoise ? "quiet" : ns > 0 ? "bad" : "good";
  return el(`span.${tone}`, (ns > 0 ? "+" : "−") + formatDuration(Math.abs(ns)));
}

// The analyzer writes its arrows for terminals.
function causeText(cause) {
  return cause && cause.replaceAll(" -> ", "\u00a0→\u00a0");
}

function statusBadge(status) {
  return el(`span.badge.${status}`, { title: STATUSES[status].help }, STATUSES[status].label);
}
