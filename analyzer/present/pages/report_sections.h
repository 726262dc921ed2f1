#pragma once

#include "present/pages/pages.h"

namespace stepscope {

// A report's page while it is written. Each section adds nothing if it has nothing to show.
struct ReportPage {
  const Report& report;
  const ReportLayout& layout;
  Document document;

  std::string per_step_note() const { return report.has_steps() ? "per step" : "whole run"; }
  std::string typical_note() const;  // The same, and which rank it is about.
  std::string top_rows_note(size_t total) const;
};

std::string kinds_in_a_line(const Report& report);  // Empty if every step is an ordinary one.
void add_kinds(ReportPage& page);
void add_collectives(ReportPage& page);
void add_counts(ReportPage& page);
void add_each_step(ReportPage& page);
void add_gpu_budget(ReportPage& page);
void add_host_budget(ReportPage& page);
void add_stalls(ReportPage& page);

void add_kernels(ReportPage& page);
void add_operations(ReportPage& page);
void add_throughput(ReportPage& page);

void add_modules(ReportPage& page);
void add_lines(ReportPage& page);
void add_host_lines(ReportPage& page);
void add_products(ReportPage& page);

void add_budget_picture(ReportPage& page);
void add_step_pictures(ReportPage& page);

// `limits` words what held the clock down. Without it, the limits are only named.
std::string gpu_state_text(const GpuState& state, bool has_steps, std::string_view limits = {});
void add_device(ReportPage& page);
void add_critical_path(ReportPage& page);
void add_step_after_fixes(ReportPage& page);

void add_rank_spreads(ReportPage& page);
void add_each_rank(ReportPage& page);
void add_steps_across_ranks(ReportPage& page);

void add_origin(const Report& report, const Finding& finding, Section& item);
std::string file_name_and_line(const CodeLine& line);
Table without_empty_columns(Table table);

// The viewer's panel shares it.
void add_budget_row(std::string label, int64_t ns, int64_t total_ns, Tone tone, Table& table);

}  // namespace stepscope
