"use strict";
/* global Benchmark, BenchmarkView, KernelView, OverviewView, currentRoute, el, fill, loadData,
   loadKernels, setUpTheme */

// A view has an element, a title and update(route). One with charts has a timeline and redraw().
let openView = { key: null, view: null };

async function createView(site, route) {
  const name = route.get("benchmark");
  if (name === null) return new OverviewView(site);
  const row = site.rows.find((known) => known.name === name);
  if (!row) throw new Error(`There is no benchmark “${name}”.`);
  const benchmark = new Benchmark(site, await loadData(row.file));
  if (!route.has("kernel")) return new BenchmarkView(benchmark);
  const series = benchmark.chosenSeries(route);
  const kernels = await loadKernels(series);
  const identity = kernels ? kernels.identities.indexOf(route.get("kernel")) : -1;
  if (identity < 0) throw new Error(`There is no kernel “${route.get("kernel")}”.`);
  return new KernelView(benchmark, series, kernels, identity);
}

function replaceView(key, view, element) {
  if (openView.view && openView.view.timeline) openView.view.timeline.removeCharts();
  const main = fill(document.getElementById("view"), element);
  if (openView.key !== null) main.focus({ preventScroll: true });
  scrollTo(0, 0);
  openView = { key, view };
}

function showSiteLabels(site) {
  document.getElementById("home").textContent = site.title;
  Object.assign(document.getElementById("note"), { textContent: site.note, hidden: !site.note });
  document.getElementById("footer").textContent =
    `Stepscope ${site.version} · Shaded bands reach two standard deviations from each level.`;
}

async function showRoute() {
  const route = currentRoute();
  const key = JSON.stringify(route.has("kernel")
    ? ["benchmark", "series", "kernel"].map((name) => route.get(name)) : route.get("benchmark"));
  try {
    const site = await loadData("overview.js");
    if (key !== openView.key) {
      const view = await createView(site, route);
      if (String(route) !== String(currentRoute())) return;
      showSiteLabels(site);
      document.title = view.title === site.title ? site.title : `${view.title} · ${site.title}`;
      replaceView(key, view, view.element);
    }
    await openView.view.update(route);
  } catch (failure) {
    replaceView("failure", null, el("section.card", { role: "alert" },
      el("p", failure.message), el("a", { href: "#" }, "All benchmarks")));
  }
  document.body.dataset.shown = String(route);
}

setUpTheme(document.getElementById("theme"), () => {
  if (openView.view && openView.view.timeline) openView.view.redraw();
});
addEventListener("hashchange", showRoute);
showRoute();
