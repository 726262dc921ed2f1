"use strict";
/* global STATUSES, causeText, changeText, countOf, el, fill, formatDate, go, linkTo, metricFormat,
   seriesKey, shortCommit, sparkline, statusBadge, table */
/* exported OverviewView */

function worstFirst(one, other) {
  const rank = (row) => Object.keys(STATUSES).indexOf(row.status);
  const size = ({ shift }) => (shift ? Math.min(Math.abs(shift.after / shift.before - 1), 1e9) : 0);
  return rank(one) - rank(other) || size(other) - size(one);
}

function overviewCause(row, fields) {
  if (!row.change) return row.status === "suspect" && el("span.quiet", "The last commit only");
  const { commit, message, kernel } = row.change;
  return [
    el("div.clamp",
      el("a", { href: linkTo({ ...fields, change: commit }) }, el("code", shortCommit(commit))),
      " ", message),
    kernel && el("div.clamp.quiet", { title: kernel.cause || kernel.name },
      el("code", kernel.name), kernel.cause && `: ${causeText(kernel.cause)}`),
  ];
}

function overviewCells(site, row) {
  const fields = { benchmark: row.name, series: seriesKey(row) };
  const metric = site.metrics[row.metric];
  const labels = [row.backend, row.gpu, row.branch].filter(Boolean).join(" · ");
  return [
    statusBadge(row.status),
    [el("a.name", { href: linkTo(fields) }, row.name), el("div.quiet", labels)],
    [row.trend.length ? metricFormat(metric, row)(row.trend[row.trend.length - 1]) : "",
      el("div.quiet", metric.label.toLowerCase())],
    row.shift && changeText(row.shift.before, row.shift.after, row.shift.worse),
    sparkline(row.trend),
    overviewCause(row, fields),
    [formatDate(row.time), el("div.quiet", countOf(row.commits, "commit"))],
  ];
}

class OverviewView {
  constructor(site) {
    this.site = site;
    this.title = site.title;
    this.search = el("input", {
      type: "search", placeholder: "Filter", "aria-label": "Filter benchmarks",
      input: () => go({ filter: this.search.value || null }, true),
    });
    const counts = Object.keys(STATUSES).map((status) => {
      const count = site.rows.filter((row) => row.status === status).length;
      const text = `${count} ${STATUSES[status].label.toLowerCase()}`;
      return count > 0 && el(`span.badge.${status}`, { title: STATUSES[status].help }, text);
    });
    this.list = el("section.card.overview");
    this.element = el("div",
      el("div.heading", el("h1", "Benchmarks"), el("div.row.grow", counts), this.search),
      this.list);
  }

  update(route) {
    const filter = route.get("filter") || "";
    if (document.activeElement !== this.search) this.search.value = filter;
    const words = filter.toLowerCase().split(/\s+/);
    const rows = this.site.rows.filter((row) => {
      const text = [row.name, row.backend, row.gpu, row.status].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    }).sort(worstFirst);
    const columns = [["Status"], ["Benchmark"], ["Latest", ".number"], ["Change", ".number"],
      ["Trend"], ["Cause", ".cause"], ["Last commit", ".number.wide"]];
    const nothing = filter ? "No benchmark matches." : "The history has no results yet.";
    fill(this.list, rows.length
      ? table(columns, rows.map((row) => overviewCells(this.site, row)))
      : el("p.quiet", nothing));
  }
}
