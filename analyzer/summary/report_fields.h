#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <vector>

#include "summary/report.h"

namespace stepscope {

// What a summary stores of a report. Each struct names its fields once, for writing and for
// reading.

// `Value` may be const.
template <typename Value, typename Struct>
concept Is = std::same_as<std::remove_const_t<Value>, Struct>;

void each_field(Is<EventCounts> auto& counts, auto&& visit) {
  for (const MetricInfo& metric : kCountMetrics) visit(metric.key, counts.*metric.count);
}

void each_field(Is<Coverage> auto& coverage, auto&& visit) {
  visit("calls", coverage.calls);
  visit("h2d_bytes", coverage.h2d_bytes);
  visit("d2h_bytes", coverage.d2h_bytes);
  visit("host_memory", coverage.host_memory);
}

void each_field(Is<Distribution> auto& times, auto&& visit) {
  visit("min", times.min);
  visit("median", times.median);
  visit("p95", times.p95);
  visit("max", times.max);
}

void each_field(Is<GpuState> auto& state, auto&& visit) {
  visit("sm_clock_mhz", state.sm_clock_mhz);
  visit("memory_clock_mhz", state.memory_clock_mhz);
  visit("power_mw", state.power_mw);
  visit("temperature_c", state.temperature_c);
  visit("energy_mj", state.energy_mj);
  visit("clock_limits", state.clock_limits);
}

void each_field(Is<QueueFigures> auto& queue, auto&& visit) {
  visit("median_depth", queue.median_depth);
  visit("max_depth", queue.max_depth);
  each_field(queue.latency, visit);
}

void each_measure(auto& step, auto&& visit) {
  static const auto budget_keys = [] {
    std::vector<std::pair<std::string, std::string>> keys;
    keys.reserve(kGpuBudgetParts.size());
    for (const MetricInfo& part : kGpuBudgetParts)
      keys.emplace_back(fmt::format("budget_{}_ns", part.part_key()),
                        fmt::format("cycle_{}_ns", part.part_key()));
    return keys;
  }();
  visit("host_ns", step.host_ns);
  visit("apart_ns", step.apart_ns);
  visit("paused_ns", step.paused_ns);
  visit("bubble_ns", step.bubble_ns);
  each_field(step.counts, visit);
  for (size_t part = 0; part < kGpuBudgetParts.size(); ++part) {
    visit(budget_keys[part].first, step.wall_gpu.*kGpuBudgetParts[part].gpu_part);
    visit(budget_keys[part].second, step.gpu.*kGpuBudgetParts[part].gpu_part);
  }
  visit("long_queued_ns", step.gpu.long_queued);
  for (const MetricInfo& part : kHostBudgetParts) visit(part.key, step.host.*part.host_part);
  visit("queue", step.queue);
  visit("gpu_state", step.gpu_state);
}

void each_field(Is<ReportStep> auto& step, auto&& visit) {
  visit("phase", step.phase);
  visit("outlier", step.outlier);
  visit("pid", step.pid);
  visit("number", step.number);
  visit("start_ns", step.start_ns);
  visit("name", step.name);
  visit("kind", step.label.kind);
  visit("requests", step.label.requests);
  visit("tokens", step.label.tokens);
  each_measure(step, visit);
}

void each_field(Is<NamedTime> auto& time, auto&& visit) {
  visit("name", time.name);
  visit("ns", time.ns);
}

// The rest follows from the steps.
void each_field(Is<MeanStep> auto& step, auto&& visit) {
  each_measure(step, visit);
  visit("own_code", step.own_code);
  visit("shared_ns", step.shared_ns);
}

void each_field(Is<Throughput> auto& rate, auto&& visit) {
  visit("source", rate.source);
  visit("bytes_per_s", rate.bytes_per_s);
  visit("flops_per_s", rate.flops_per_s);
  visit("of_peak_bandwidth", rate.of_peak_bandwidth);
  visit("of_peak_flops", rate.of_peak_flops);
  visit("bytes_per_launch", rate.bytes_per_launch);
  visit("fits_in_l2", rate.fits_in_l2);
}

void each_field(Is<ReportKernel> auto& kernel, auto&& visit) {
  visit("name", kernel.name);
  visit("count", kernel.count);
  visit("total_ns", kernel.total_ns);
  visit("duration", kernel.duration);
  visit("step_calls", kernel.step_calls);
  visit("step_ns", kernel.step_ns);
  visit("step_duration", kernel.step_duration);
  visit("grid", kernel.grid);
  visit("block", kernel.block);
  visit("registers", kernel.registers);
  visit("shared_bytes", kernel.shared_bytes);
  visit("local_bytes_per_thread", kernel.local_bytes_per_thread);
  visit("occupancy", kernel.occupancy);
  visit("occupancy_limit", kernel.occupancy_limit);
  visit("registers_for_next_block", kernel.registers_for_next_block);
  visit("waves", kernel.waves);
  visit("launched_by", kernel.launched_by);
  visit("throughput", kernel.throughput);
}

void each_field(Is<OperationTotals> auto& operation, auto&& visit) {
  visit("name", operation.name);
  visit("calls", operation.calls);
  visit("kernels", operation.kernels);
  visit("kernel_ns", operation.kernel_ns);
  visit("throughput", operation.throughput);
  visit("longest_kernel", operation.longest_kernel);
}

void each_field(Is<ReportSpin> auto& spin, auto&& visit) {
  visit("start_ns", spin.start_ns);
  visit("wait_ns", spin.wait_ns);
  visit("cpu_ns", spin.cpu_ns);
  visit("call", spin.call);
  visit("tid", spin.tid);
}

void each_field(Is<ReportSpins> auto& spins, auto&& visit) {
  visit("are_inferred", spins.are_inferred);
  visit("full_queue_depth", spins.full_queue_depth);
  visit("longest", spins.longest);
}

void each_field(Is<StallGroup> auto& stalls, auto&& visit) {
  visit("call", stalls.call);
  visit("count", stalls.count);
  visit("held_ns", stalls.held_ns);
  visit("cpu_ns", stalls.cpu_ns);
  visit("voluntary_switches", stalls.voluntary_switches);
  visit("involuntary_switches", stalls.involuntary_switches);
  visit("stack", stalls.stack);
}

void each_field(Is<CodeLine> auto& line, auto&& visit) {
  visit("file", line.file);
  visit("line", line.line);
  visit("function", line.function);
}

void each_time(auto& time, auto&& visit) {
  visit("kernels", time.kernels);
  visit("kernel_ns", time.kernel_ns);
  visit("step_kernels", time.step_kernels);
  visit("step_ns", time.step_ns);
  visit("step_backward_ns", time.step_backward_ns);
}

void each_field(Is<LineTime> auto& line, auto&& visit) {
  each_field(line.key, visit);
  each_time(line, visit);
}

void each_field(Is<ModuleTime> auto& module, auto&& visit) {
  visit("class", module.key.class_name);
  visit("place", module.key.place);
  each_time(module, visit);
}

void each_field(Is<PhaseTime> auto& phase, auto&& visit) {
  visit("phase", phase.key);
  each_time(phase, visit);
}

void each_field(Is<HostLine> auto& line, auto&& visit) {
  each_field(line.line, visit);
  visit("step_ns", line.step_ns);
}

void each_field(Is<ProductTotals> auto& product, auto&& visit) {
  visit("mnk", product.mnk);
  visit("batch", product.batch);
  visit("type", product.type);
  visit("calls", product.calls);
  visit("ns", product.ns);
  visit("of_peak", product.of_peak);
}

void each_field(Is<LineBytes> auto& held, auto&& visit) {
  each_field(held.line, visit);
  visit("bytes", held.bytes);
}

void each_field(Is<MemoryUse> auto& memory, auto&& visit) {
  visit("peak_bytes", memory.peak_bytes);
  visit("growth_bytes_per_step", memory.growth_bytes_per_step);
  visit("is_of_tensors", memory.is_of_tensors);
  visit("at_peak", memory.at_peak);
}

void each_field(Is<Saving> auto& saving, auto&& visit) {
  visit("ns", saving.ns);
  visit("least_ns", saving.least_ns);
  visit("most_ns", saving.most_ns);
  visit("assumption", saving.assumption);
}

void each_field(Is<PathLine> auto& line, auto&& visit) {
  each_field(line.line, visit);
  visit("gpu_ns", line.gpu_ns);
  visit("host_ns", line.host_ns);
}

void each_field(Is<CriticalPath> auto& path, auto&& visit) {
  for (size_t part = 0; part < kPathPartCount; ++part)
    visit(std::string(name_of(static_cast<PathPart>(part))) + "_ns", path.ns_by_part[part]);
  visit("kernels", path.kernels);
  visit("lines", path.lines);
}

void each_field(Is<Outlook> auto& outlook, auto&& visit) {
  visit("replayed_ns", outlook.replayed_ns);
  visit("flaw", outlook.flaw);
  visit("untraced_ns", outlook.untraced_ns);
  visit("critical_path", outlook.critical_path);
  visit("fixed_ns", outlook.fixed_ns);
  visit("fixes", outlook.fixes);
  visit("later", outlook.later);
  visit("savings", outlook.savings);
  visit("free_collectives_ns", outlook.free_collectives_ns);
}

void each_field(Is<CollectiveRow> auto& row, auto&& visit) {
  visit("name", row.name);
  visit("operation", row.operation);
  visit("group", row.group);
  visit("group_size", row.group_size);
  visit("element_type", row.element_type);
  visit("bytes", row.bytes);
  visit("bytes_vary", row.bytes_vary);
  visit("count", row.count);
  visit("total_ns", row.total_ns);
  visit("exposed_ns", row.exposed_ns);
}

void each_field(Is<LoggedCollective> auto& entry, auto&& visit) {
  visit("row", entry.row);
  visit("step", entry.step);
  visit("start_ns", entry.start_ns);
  visit("duration_ns", entry.duration_ns);
  visit("idle_before_ns", entry.idle_before_ns);
  visit("host_before", entry.host_before);
  visit("kernel_before", entry.kernel_before);
}

void each_field(Is<Finding> auto& finding, auto&& visit) {
  visit("id", finding.id);
  visit("message", finding.message);
  visit("ns_per_step", finding.ns_per_step);
  visit("cpu_ns_per_step", finding.cpu_ns_per_step);
  visit("saving", finding.saving);
  visit("evidence", finding.evidence);
  visit("remedy", finding.remedy);
  visit("ncu_command", finding.ncu_command);
  visit("origin", finding.origin);
  visit("inner_line", finding.inner_line);
  visit("generated_file", finding.generated_file);
  visit("start_ns", finding.example.start_ns);
  visit("end_ns", finding.example.end_ns);
  visit("kind", finding.kind);
}

void each_field(Is<Report> auto& report, auto&& visit) {
  visit("file", report.file);
  visit("failure", report.failure);
  visit("ignore_markers", report.step_options.ignore_markers);
  visit("marker_pattern", report.step_options.marker_pattern);
  visit("clock_origin_unix_ns", report.clock_origin_unix_ns);
  visit("job", report.batch.id);
  visit("job_files", report.batch.files);
  visit("devices", report.devices);
  visit("used_devices", report.used_devices);
  visit("processes", report.processes);
  visit("coverage", report.coverage);
  visit("totals", report.totals);
  visit("startup", report.startup);
  visit("steps_explanation", report.steps_explanation);
  visit("steps_confidence", report.steps_confidence);
  visit("steps", report.steps);
  visit("mean_step", report.overview);
  visit("kernels", report.kernels);
  visit("operations", report.operations);
  visit("products", report.products);
  visit("lines", report.code.lines);
  visit("modules", report.code.modules);
  visit("phases", report.code.phases);
  visit("host_lines", report.code.host_lines);
  visit("memory", report.memory);
  visit("spins", report.spins);
  visit("stalls", report.stalls);
  visit("collectives", report.collectives);
  visit("collective_log", report.collective_log.entries);
  visit("collective_labels", report.collective_log.labels);
  visit("findings", report.findings);
  visit("outlook", report.outlook);
}

}  // namespace stepscope
