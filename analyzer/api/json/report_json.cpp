#include <algorithm>
#include <cmath>

#include "api/json/json.h"
#include "summary/kind_reports.h"

namespace stepscope {
namespace {

constexpr int kReportFormatVersion = 1;

template <typename Item>
Json list_json(const std::vector<Item>& items, const auto& json_of) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(json_of(item));
  return list;
}

Json extent_json(const std::array<int32_t, 3>& extent) {
  return extent[0] == 0 ? Json() : Json(extent);
}

// The field of an optional struct.
template <typename Struct, typename Field>
Json field_or_null(const std::optional<Struct>& value, Field Struct::* field) {
  return value ? Json(*value.*field) : Json();
}

void add_distribution(Json& json, const std::string& prefix,
                      const std::optional<Distribution>& times) {
  json[prefix + "min_ns"] = field_or_null(times, &Distribution::min);
  json[prefix + "median_ns"] = field_or_null(times, &Distribution::median);
  json[prefix + "p95_ns"] = field_or_null(times, &Distribution::p95);
  json[prefix + "max_ns"] = field_or_null(times, &Distribution::max);
}

Json counts_json(const EventCounts& counts, const Coverage& coverage) {
  Json json = Json::object();
  for (const MetricInfo& metric : kCountMetrics)
    json[std::string(metric.key)] = or_null(metric.in(counts, coverage));
  return json;
}

Json budget_json(const GpuBudget& budget) {
  Json json;
  for (const MetricInfo& part : kGpuBudgetParts)
    json[std::string(part.part_key())] = budget.*part.gpu_part;
  return json;
}

void add_measures(Json& json, const StepMeasures& step, const Coverage& coverage) {
  json["wall_ns"] = step.wall_ns();
  json["host_ns"] = step.host_ns;
  json.update(counts_json(step.counts, coverage));
  json["budget"] = budget_json(step.wall_gpu);
  json["cycle_budget"] = budget_json(step.gpu);
  json["bubble_ns"] = step.bubble_ns;
  Json& host = json["host_budget"];
  if (coverage.calls && step.has_host_budget()) {
    for (const MetricInfo& part : kHostBudgetParts)
      host[std::string(part.part_key())] = step.host.*part.host_part;
  }
  json["gpu"] = gpu_state_json(step.gpu_state);
  Json& queue = json["queue"];
  if (!step.queue) return;
  queue["median_depth"] = step.queue->median_depth;
  queue["max_depth"] = step.queue->max_depth;
  add_distribution(queue, "latency_", step.queue->latency);
}

Json step_json(const Report& report, size_t index) {
  const ReportStep& step = report.steps[index];
  Json json;
  json["phase"] = name_of(step.phase);
  json["kind"] = name_of(step.label.kind);
  json["name"] = nonempty_or_null(step.name);
  json["requests"] = or_null(step.label.requests);
  json["tokens"] = or_null(step.label.tokens);
  json["outlier"] = step.outlier;
  json["pid"] = or_null(step.pid);
  json["number"] = or_null(step.number);
  json["start_ns"] = step.start_ns;
  json["cycle_ns"] = step.cycle_ns();
  json["apart_ns"] = step.apart_ns;
  json["paused_ns"] = step.paused_ns;
  add_measures(json, step, report.coverage);
  const MatchedStep matched = report.ranks.at_step(index);
  Json& across = json["across_ranks"];
  across["cycle_ns"] = spread_json(matched.cycle);
  across["wall_ns"] = spread_json(matched.wall);
  across["collective_ns"] = spread_json(matched.collective);
  across["budget_communication_ns"] = spread_json(matched.communication);
  return json;
}

Json throughput_json(const std::optional<Throughput>& throughput) {
  if (!throughput) return {};
  Json json;
  json["estimated_from"] = throughput->source;
  json["bytes_per_s"] = or_null(throughput->bytes_per_s);
  json["of_peak_bandwidth"] = or_null(throughput->of_peak_bandwidth);
  json["flops_per_s"] = or_null(throughput->flops_per_s);
  json["of_peak_flops"] = or_null(throughput->of_peak_flops);
  json["bytes_per_launch"] = or_null(throughput->bytes_per_launch);
  json["fits_in_l2"] = or_null(throughput->fits_in_l2);
  return json;
}

Json kernel_json(bool has_steps, const ReportKernel& kernel) {
  Json json;
  json["name"] = kernel.name;
  json["short_name"] = kernel.short_name;
  json["class"] = name_of(kernel.kernel_class);
  json["count"] = kernel.count;
  json["total_ns"] = kernel.total_ns;
  json["count_per_step"] = has_steps ? Json(kernel.step_calls) : Json();
  json["ns_per_step"] = has_steps ? Json(static_cast<int64_t>(kernel.step_ns)) : Json();
  add_distribution(json, "", kernel.duration);
  json["registers"] = or_null(kernel.registers);
  json["occupancy"] = or_null(kernel.occupancy);
  json["occupancy_limit"] = nonempty_or_null(kernel.occupancy_limit);
  json["registers_for_next_block"] = or_null(kernel.registers_for_next_block);
  json["waves"] = or_null(kernel.waves);
  json["grid"] = extent_json(kernel.grid);
  json["block"] = extent_json(kernel.block);
  json["shared_bytes"] = or_null(kernel.shared_bytes);
  json["local_bytes_per_thread"] = or_null(kernel.local_bytes_per_thread);
  json["launched_by"] = nonempty_or_null(kernel.launched_by);
  json["throughput"] = throughput_json(kernel.throughput);
  return json;
}

// Without steps, each is null.
void add_step_times_json(Json& json, int64_t mean_ns, const StepTimes& times) {
  Json slowest = Json::array();
  for (const StepCost& step : times.slowest)
    slowest.push_back({{"step", step.step}, {"cycle_ns", step.cycle_ns}});
  const Json figures{
      {"cycle_ns", mean_ns},
      {"cycle_min_ns", times.min_ns},
      {"cycle_median_ns", times.median_ns},
      {"cycle_p95_ns", times.p95_ns},
      {"cycle_p99_ns", times.p99_ns},
      {"cycle_max_ns", times.max_ns},
      {"slow_steps",
       {{"count", times.slow_steps}, {"share", times.slow_share}, {"slowest", slowest}}},
      {"apart", {{"count", times.interludes}, {"total_ns", times.apart_ns}}},
      {"paused_ns", times.paused_ns}};
  for (const auto& [key, value] : figures.items()) json[key] = times.steps > 0 ? value : Json();
}

Json overview_json(const Report& report) {
  const MeanStep& overview = report.overview;
  const bool judged = overview.bound != Bound::kUnknown;
  Json json;
  json["rank"] = report.ranks.typical;
  json["steps"] = overview.times.steps;
  json["bound"] = judged ? Json(name_of(overview.bound)) : Json();
  json["verdict"] = overview.verdict;
  add_step_times_json(json, overview.cycle_ns(), overview.times);
  json["best_wall_ns"] = judged ? Json(overview.gpu.busy_ns()) : Json();
  add_distribution(json, "wall_", overview.wall);
  const std::optional<int64_t> untraced_ns = report.outlook.untraced_ns;
  json["untraced_cycle_ns"] = report.has_steps() ? or_null(untraced_ns) : Json();
  json["tracing_cost_ns"] = untraced_ns ? Json(overview.cycle_ns() - *untraced_ns) : Json();
  add_measures(json, overview, report.coverage);
  json["own_code"] = list_json(overview.own_code, [](const NamedTime& part) {
    return Json{{"range", nonempty_or_null(part.name)}, {"ns", part.ns}};
  });
  json["operations"] = list_json(report.operations, [](const OperationTotals& operation) {
    return Json{{"name", operation.name},
                {"calls", operation.calls},
                {"kernels", operation.kernels},
                {"kernel_ns", std::llround(operation.kernel_ns)},
                {"throughput", throughput_json(operation.throughput)}};
  });
  return json;
}

Json kind_json(const Coverage& coverage, const KindFigures& kind) {
  const auto whole_ns = [](std::optional<double> ns) {
    return ns ? Json(std::llround(*ns)) : Json();
  };
  Json json{{"kind", name_of(kind.kind)},
            {"count", kind.all_steps},
            {"steps", kind.mean.times.steps},
            {"phase", name_of(kind.phase)},
            {"bound", kind.mean.bound != Bound::kUnknown ? Json(name_of(kind.mean.bound)) : Json()},
            {"verdict", kind.mean.verdict},
            {"requests", or_null(kind.requests)},
            {"tokens", or_null(kind.tokens)},
            {"ns_per_token", whole_ns(kind.ns_per_token())}};
  add_step_times_json(json, kind.mean.cycle_ns(), kind.mean.times);
  add_measures(json, kind.mean, coverage);
  json["by_size"] = list_json(kind.by_size, [&](const SizeRow& row) {
    return Json{{"min_tokens", row.least_tokens},
                {"max_tokens", row.most_tokens},
                {"steps", row.steps},
                {"requests", row.requests},
                {"tokens", row.tokens},
                {"cycle_ns", whole_ns(row.cycle_ns)}};
  });
  return json;
}

Json collective_json(const CollectiveRow& row) {
  const std::optional<double> rate = row.bus_bytes_per_s();
  return {{"name", row.name},
          {"group", nonempty_or_null(row.group)},
          {"group_size", or_null(row.group_size)},
          {"element_type", nonempty_or_null(row.element_type)},
          {"bytes", or_null(row.bytes)},
          {"bytes_vary", row.bytes_vary},
          {"count", row.count},
          {"total_ns", row.total_ns},
          {"exposed_ns", row.exposed_ns},
          {"bus_bytes_per_s", rate ? Json(std::llround(*rate)) : Json()},
          {"transfer_ns", field_or_null(row.across_ranks, &CollectiveSplit::transfer_ns)},
          {"wait_ns", field_or_null(row.across_ranks, &CollectiveSplit::wait_ns)},
          {"last_rank", row.across_ranks ? or_null(row.across_ranks->last_rank) : Json()},
          {"last_rank_was",
           row.across_ranks ? nonempty_or_null(row.across_ranks->last_rank_was) : Json()}};
}

Json finding_json(const Finding& finding) {
  const TimeSpan& span = finding.example;
  const bool has_place = span.start_ns != 0 || span.end_ns != 0;
  Json json;
  json["id"] = finding.id;
  json["kind"] = finding.kind ? Json(name_of(*finding.kind)) : Json();
  json["message"] = finding.message;
  json["ns_per_step"] = finding.ns_per_step;
  const std::optional<Saving>& saving = finding.saving;
  json["saving_ns"] = saving ? Json(saving->ns) : Json();
  json["saving_least_ns"] = saving ? Json(saving->least_ns) : Json();
  json["saving_most_ns"] = saving ? Json(saving->most_ns) : Json();
  json["assumption"] = saving ? Json(saving->assumption) : Json();
  json["origin"] = code_line_json(finding.origin);
  json["inner_line"] = code_line_json(finding.inner_line);
  json["generated_file"] = nonempty_or_null(finding.generated_file);
  json["cpu_ns_per_step"] = or_null(finding.cpu_ns_per_step);
  json["evidence"] = finding.evidence;
  json["remedy"] = finding.remedy;
  json["ncu_command"] = nonempty_or_null(finding.ncu_command);
  json["start_ns"] = has_place ? Json(span.start_ns) : Json();
  json["end_ns"] = has_place ? Json(span.end_ns) : Json();
  json["rank"] = finding.shown_rank;
  json["ranks"] = finding.ranks;
  return json;
}

Json note_json(const QualityNote& note) {
  return {{"id", note.id},
          {"message", note.message},
          {"count", note.count},
          {"records_lost", note.records_lost}};
}

Json spins_json(const std::optional<ReportSpins>& spins) {
  if (!spins) return {};
  const auto spin_json = [](const ReportSpin& spin) {
    return Json{{"start_ns", spin.start_ns},
                {"wait_ns", spin.wait_ns},
                {"cpu_ns", or_null(spin.cpu_ns)},
                {"call", nonempty_or_null(spin.call)},
                {"tid", spin.tid}};
  };
  return {{"source", spins->are_inferred ? "inferred" : "recorded"},
          {"full_queue_depth", or_null(spins->full_queue_depth)},
          {"longest", list_json(spins->longest, spin_json)}};
}

Json stall_json(const StallGroup& group) {
  return {{"call", nonempty_or_null(group.call)},
          {"count", group.count},
          {"held_ns", group.held_ns},
          {"cpu_ns", or_null(group.cpu_ns)},
          {"voluntary_switches", or_null(group.voluntary_switches)},
          {"involuntary_switches", or_null(group.involuntary_switches)},
          {"stack", nonempty_or_null(group.stack)}};
}

Json capture_json(const Report& report) {
  const Capture& capture = report.run.capture;
  return {{"tool", nonempty_or_null(capture.tool)},
          {"tool_version", nonempty_or_null(capture.tool_version)},
          {"command", nonempty_or_null(capture.command)},
          {"rank", or_null(capture.rank)},
          {"devices", list_json(report.devices, nonempty_or_null)}};
}

Json rank_json(const RankRow& row) {
  Json json{{"rank", row.rank},
            {"file", row.file},
            {"damage", nonempty_or_null(row.damage)},
            {"steps", row.steps.size()},
            {"clock_offset_ns", or_null(row.clock_offset_ns)}};
  for (const Metric metric : kRankMetrics)
    json[std::string(info_of(metric).key)] = or_null(row.counted_value(metric));
  return json;
}

Json ranks_json(const AcrossRanks& ranks) {
  Json json{{"count", ranks.rows.size()},
            {"world_size", or_null(ranks.world_size)},
            {"missing", ranks.missing},
            {"typical", ranks.typical},
            {"straggler", or_null(ranks.straggler)}};
  for (const Metric metric : kRankMetrics)
    json["spread"][std::string(info_of(metric).key)] = spread_json(ranks.spread(metric));
  json["items"] = list_json(ranks.rows, rank_json);
  return json;
}

}  // namespace

Json gpu_state_json(const std::optional<GpuState>& state) {
  if (!state) return {};
  return {{"sm_clock_mhz", or_null(state->sm_clock_mhz)},
          {"memory_clock_mhz", or_null(state->memory_clock_mhz)},
          {"power_mw", or_null(state->power_mw)},
          {"temperature_c", or_null(state->temperature_c)},
          {"energy_mj", or_null(state->energy_mj)},
          {"clock_limits", clock_limit_names(state->clock_limits)}};
}

Json spread_json(const std::optional<Spread>& spread) {
  if (!spread) return {};
  return {{"min", std::llround(spread->min)}, {"median", std::llround(spread->median)},
          {"max", std::llround(spread->max)}, {"min_rank", spread->min_rank},
          {"max_rank", spread->max_rank},     {"ranks", spread->ranks}};
}

void write_report_json(const Report& report, const std::function<void(std::string_view)>& write) {
  Json json;
  json["format_version"] = kReportFormatVersion;
  json["capture"] = capture_json(report);
  json["totals"] = counts_json(report.totals, report.coverage);
  json["startup"] = counts_json(report.startup, report.coverage);
  json["overview"] = overview_json(report);
  json["kinds"] = list_json(figures_by_kind(report), std::bind_front(kind_json, report.coverage));
  json["collectives"] = list_json(report.collectives, collective_json);
  json["findings"] = list_json(report.findings, finding_json);
  json["quality"] = list_json(report.run.quality, note_json);
  json["spins"] = spins_json(report.spins);
  json["stalls"] = list_json(report.stalls, stall_json);
  json["ranks"] = ranks_json(report.ranks);
  json["kernels"] = list_json(report.kernels, std::bind_front(kernel_json, report.has_steps()));
  add_code_json(report, json);
  add_outlook_json(report.outlook, json);
  const auto if_steps = [&](Json value) { return report.has_steps() ? std::move(value) : Json(); };
  json["steps"] = {{"source", name_of(report.run.step_source)},
                   {"confidence", if_steps(report.steps_confidence)},
                   {"explanation", report.steps_explanation},
                   {"rank", report.ranks.typical},
                   {"matched_by", if_steps(name_of(report.ranks.matching))},
                   {"items", Json::array()}};
  // The steps go between the last brackets, a line for each.
  const std::string frame = dump_json(json);
  const size_t items_end = frame.rfind(']');
  write(std::string_view(frame).substr(0, items_end));
  for (size_t step = 0; step < report.steps.size(); ++step)
    write((step == 0 ? "\n      " : ",\n      ") + dump_json(step_json(report, step), -1));
  write(frame.substr(items_end) + "\n");
}

}  // namespace stepscope
