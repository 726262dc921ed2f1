#include "analysis/analysis.h"

#include "analysis/overview.h"
#include "analysis/rule.h"

namespace stepscope {
namespace {

StepFigures figures_of(const Trace& trace, const Analysis& analysis, const SpanAnalyzer& spans,
                       const Step& step, QueueMeter& queue) {
  return {count_events(trace, analysis.catalog, analysis.waits, step),
          spans.gpu_budget(step.pid, span_of(step)),
          spans.host_budget(step.pid, {step.host_start_ns, step.host_end_ns}),
          queue.measure(trace, step.work)};
}

void complete_rows(const Focus& focus, const Attribution& attribution,
                   std::vector<KernelRow>& rows) {
  const Overview& overview = focus.analysis.overview;
  std::vector<const KernelRow*> in_focus(attribution.launched_by.size());
  for (const KernelRow& row : overview.kernels) in_focus[row.kind] = &row;
  for (KernelRow& row : rows) {
    const KernelRow* part = in_focus[row.kind];
    row.throughput = attribution.throughput[row.kind];
    row.launched_by = part ? attribution.launched_by[row.kind]
                           : focus.context.label_of(focus.context.origin_of(row.example));
    if (!focus.has_steps()) continue;
    row.count_per_step = static_cast<double>(part ? part->count : 0) / overview.step_count();
    row.ns_per_step = (part ? part->total_ns : 0) / std::ssize(overview.basis);
  }
}

}  // namespace

Analysis analyze(const Trace& trace, const AnalysisOptions& options) {
  Analysis analysis;
  analysis.waits = find_waits(trace);  // First, so that its scratch memory is free for the steps.
  analysis.steps = find_steps(trace, options.steps);
  analysis.coverage = coverage_of(trace);
  analysis.catalog = catalog_kernels(trace);
  analysis.stalls = group_stalls(trace);
  analysis.totals = count_events(trace, analysis.catalog, analysis.waits);
  analysis.startup = count_events(trace, analysis.catalog, analysis.waits, analysis.steps.startup);
  analysis.kernels = kernel_table(trace, analysis.catalog);

  const SpanAnalyzer spans(trace, analysis.catalog, analysis.waits);
  std::map<int64_t, QueueMeter> queues;
  for (const Step& step : analysis.steps.items) {
    analysis.step_figures.push_back(figures_of(trace, analysis, spans, step, queues[step.pid]));
  }

  const LaunchContext context(trace);
  Focus focus{trace, analysis, spans, context};
  std::vector<const StepFigures*> figures;
  std::vector<size_t> basis = basis_of(analysis.steps);
  for (const size_t step : basis) {
    focus.steps.push_back(&analysis.steps.items[step]);
    figures.push_back(&analysis.step_figures[step]);
  }
  Step whole_run;
  StepFigures whole_run_figures;
  if (basis.empty()) {
    whole_run = whole_run_as_step(trace);
    whole_run_figures = figures_of(trace, analysis, spans, whole_run, queues[whole_run.pid]);
    focus.steps = {&whole_run};
    figures = {&whole_run_figures};
  }
  analysis.overview = make_overview(focus, figures);
  analysis.overview.basis = std::move(basis);

  const Attribution attribution = attribute_kernels(focus, options.bytes);
  complete_rows(focus, attribution, analysis.kernels);
  complete_rows(focus, attribution, analysis.overview.kernels);
  analysis.overview.operations = attribution.operations;
  analysis.findings = diagnose({focus, attribution});
  return analysis;
}

}  // namespace stepscope
