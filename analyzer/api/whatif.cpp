#include "api/whatif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "api/api.h"
#include "base/error.h"
#include "base/regex.h"
#include "base/units.h"
#include "findings/rule.h"
#include "import/folder/rank_files.h"

namespace stepscope {
namespace {

constexpr double kLeastFactor = 0.001;

struct NamedChange {
  std::string text;
  ProgramChange change;
};

// By source: whether any level of its stack matches, as a module or as "file:line".
std::vector<bool> matching_sources(const Analysis& analysis, const Regex& pattern, bool by_module) {
  const Trace& trace = analysis.trace;
  std::vector<bool> by_frame;
  for (Index index = 0; index < trace.frames.size(); ++index) {
    const Frame& frame = trace.frames[index];
    bool matches = frame.caller != kNoIndex && by_frame[frame.caller];
    if (!by_module) {
      matches =
          matches || pattern.found_in(fmt::format("{}:{}", trace.strings[frame.file], frame.line));
    } else if (frame.module_class != kEmptyString) {
      matches = matches || pattern.found_in(trace.strings[frame.module_class]) ||
                pattern.found_in(analysis.places.module_path(index));
    }
    by_frame.push_back(matches);
  }
  std::vector<bool> by_source;
  for (const Source& source : trace.sources)
    by_source.push_back(source.frame != kNoIndex && by_frame[source.frame]);
  return by_source;
}

WorkFilter kernels_meant(const Analysis& analysis, const SpeedUp& speed_up) {
  const Regex pattern(speed_up.pattern, Regex::Case::kIgnore);
  if (speed_up.by != SpeedUp::By::kKernel) {
    return [&trace = analysis.trace,
            matches = matching_sources(analysis, pattern, speed_up.by == SpeedUp::By::kModule)](
               const GpuWork& item) {
      return item.is_kernel() && trace.source_of(item) != kNoIndex &&
             matches[trace.source_of(item)];
    };
  }
  std::vector<bool> matches;
  matches.reserve(analysis.catalog.kinds.size());
  for (const KernelKind& kind : analysis.catalog.kinds)
    matches.push_back(pattern.found_in(analysis.trace.strings[kind.name]) ||
                      pattern.found_in(kind.short_name));
  return [&catalog = analysis.catalog, matches](const GpuWork& item) {
    return item.is_kernel() && matches[catalog.configs[item.detail].kind];
  };
}

NamedChange speeding_up(const std::filesystem::path& run, const Analysis& analysis,
                        const SpeedUp& speed_up) {
  constexpr std::array<std::string_view, 3> kWords{"name", "module", "line"};
  const std::string_view word = kWords[static_cast<size_t>(speed_up.by)];
  WorkFilter is_meant = kernels_meant(analysis, speed_up);
  if (std::ranges::none_of(analysis.trace.work, is_meant))
    throw Error(run, fmt::format("has no kernel whose {} matches \"{}\"", word, speed_up.pattern));
  return {fmt::format("Kernels whose {} matches \"{}\" run {} times as fast", word,
                      speed_up.pattern, speed_up.factor),
          scaling(std::move(is_meant), 1 / speed_up.factor)};
}

NamedChange without_syncs(const std::filesystem::path& run, const Replay& replay,
                          const std::string& text) {
  const Analysis& analysis = replay.analysis();
  const Trace& trace = analysis.trace;
  const Regex pattern(text);
  const std::vector<bool> by_source = matching_sources(analysis, pattern, /*by_module=*/false);
  EventSet<Call> calls;
  for (Index index = 0; index < trace.calls.size(); ++index) {
    const Call& call = trace.calls[index];
    if (call.kind != CallKind::kSync && call.kind != CallKind::kCopy) continue;
    if ((call.source == kNoIndex || !by_source[call.source]) &&
        !pattern.found_in(trace.strings[call.name]) &&
        !pattern.found_in(analysis.context.label_of(analysis.context.origin_of_call(index)))) {
      continue;
    }
    calls.insert(&call);
    // Reading a value waits in its copy first.
    if (call.kind == CallKind::kSync && index > 0 && (&call)[-1].kind == CallKind::kCopy)
      calls.insert(&call - 1);
  }
  if (calls.empty()) throw Error(run, fmt::format("has no sync or copy that matches \"{}\"", text));
  return {fmt::format("The host does not wait in calls that match \"{}\"", text),
          with_calls(is_among(std::move(calls)), CallFate::kWaitsNoMore)};
}

NamedChange fixing(const std::filesystem::path& run, const std::vector<Proposal>& proposals,
                   const std::string& id) {
  NamedChange named;
  std::set<std::string_view> ids;
  for (const Proposal& proposal : proposals) {
    ids.insert(proposal.finding.id);
    if (proposal.finding.id != id) continue;
    named = {fmt::format("{} is fixed, assuming {}", id, proposal.fix.assumption),
             both(named.change, proposal.fix.likely)};
  }
  if (ids.contains(id)) return named;
  throw Error(run, fmt::format("has no finding \"{}\"{}{}", id, ids.empty() ? "" : "; it has ",
                               fmt::join(ids, ", ")));
}

std::vector<NamedChange> other_changes(const std::filesystem::path& run, const Replay& replay,
                                       const WhatIfOptions& options) {
  std::vector<NamedChange> changes;
  std::vector<Proposal> proposals;
  if (!options.fixes.empty()) proposals = apply_rules(replay);
  if (replay.steps().front()->pid != replay.steps().back()->pid)
    proposals.push_back(
        {{.id = "straggler"}, {"that no rank waits for another", {.aligns_ranks = true}}});
  changes.reserve(options.fixes.size());
  for (const std::string& id : options.fixes) changes.push_back(fixing(run, proposals, id));
  for (const std::string& pattern : options.removed_syncs)
    changes.push_back(without_syncs(run, replay, pattern));
  if (options.as_graph)
    changes.push_back({"The launches between two syncs become one graph", {.as_graph = true}});
  if (options.overlaps_communication)
    changes.push_back({"Collectives run beside the other work", {.overlaps_communication = true}});
  if (options.is_untraced) {
    if (!replay.untraced_ns()) throw Error(run, "comes from a tool whose cost is not known");
    changes.push_back({"No profiler is attached", {.is_untraced = true}});
  }
  return changes;
}

}  // namespace

SpeedUp SpeedUp::parse(By by, const std::string& text) {
  const size_t equals = text.rfind('=');
  double factor = 0;
  if (equals != std::string::npos && equals > 0) {
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data() + equals + 1, last, factor);
    if (error == std::errc() && end == last && factor >= kLeastFactor)
      return {by, text.substr(0, equals), factor};
  }
  throw Error(fmt::format(
      "a speed-up is REGEX=FACTOR with a factor of {} or more, as in gemm=2, not \"{}\"",
      kLeastFactor, text));
}

Prediction whatif(const std::filesystem::path& run, const WhatIfOptions& options,
                  const Progress& progress) {
  const ReportOptions report_options{{options.steps}, /*is_comparable=*/false};
  std::optional<Report> job;
  Trace trace;
  if (is_rank_folder(run)) {
    ReportedTimeline ranks = open_and_report_ranks(run, report_options, progress);
    trace = std::move(ranks.trace);
    job = std::move(ranks.report);
  } else {
    trace = open_run(run, progress);
  }
  const Analysis analysis = analyze(trace, report_options);
  Replay replay{StepsUnderStudy(analysis)};
  if (job) replay.take_processes_as_ranks();
  Prediction prediction{.has_steps = !analysis.steps.items.empty(),
                        .measured_ns = (job ? job->overview : analysis.overview).cycle_ns(),
                        .flaw = replay.flaw()};
  if (analysis.overview.bound == Bound::kUnknown) return prediction;
  // A job's step time is its typical rank's, and the replay's is the mean over all ranks.
  const auto as_reported = [&](double ns) {
    return std::llround(ns * static_cast<double>(prediction.measured_ns) / replay.measured_ns());
  };
  prediction.replayed_ns = as_reported(replay.replayed_ns());
  if (!prediction.flaw.empty()) return prediction;

  ProgramChange all;
  std::vector<std::function<double(const GpuWork&)>> time_scales;
  const auto describe = [&](const NamedChange& named) {
    prediction.changes.push_back({named.text, as_reported(replay.saving_ns(named.change))});
  };
  for (const SpeedUp& speed_up : options.speed_ups) {
    const NamedChange named = speeding_up(run, analysis, speed_up);
    describe(named);
    time_scales.push_back(named.change.time_scale);
  }
  for (const NamedChange& named : other_changes(run, replay, options)) {
    describe(named);
    all = both(all, named.change);
  }
  // Unlike fixes, speed-ups multiply.
  if (all.time_scale) time_scales.push_back(all.time_scale);
  all.time_scale = [&](const GpuWork& item) {
    double scale = 1;
    for (const auto& one : time_scales) scale *= one(item);
    return scale;
  };
  prediction.predicted_ns = as_reported(replay.predict_ns(all));
  return prediction;
}

}  // namespace stepscope
