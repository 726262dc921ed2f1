#include "present/pages/watch_page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/escape.h"
#include "base/units.h"
#include "history/dates.h"
#include "model/names/kernel_name.h"
#include "present/pages/compare_tables.h"
#include "present/pages/report_sections.h"
#include "present/pages/sparkline.h"

namespace stepscope {
namespace {

constexpr size_t kMostChangesShown = 12;  // The latest.
constexpr size_t kMostStallsShown = 3;
constexpr size_t kMostHangsShown = 4;
constexpr size_t kMostSuspectsShown = 6;
constexpr size_t kMostFramesShown = 12;
constexpr size_t kKernelChangesShown = 5;

std::string time_of_day(int64_t unix_ns) {
  return format_timestamp(unix_ns / 1'000'000'000);
}

void add_step_sparkline(std::span<const StepStretchTimes> stretches, Section& section) {
  std::vector<std::pair<double, double>> times;
  for (const StepStretchTimes& one : stretches) {
    if (one.is_steady) times.emplace_back(one.mean_ns, one.steps);
  }
  const std::optional<Sparkline> line = sparkline_of(times);
  if (!line) return;
  section.add({.text = line->bars, .style = Paragraph::Style::kCode});
  section.add_note(fmt::format("From the first step to the last. The bars run from {} to {}.",
                               format_duration(line->least), format_duration(line->most)));
}

Picture watched_steps_picture(const StepHistory& history) {
  Json points = Json::array();
  for (const StepStretchTimes& one : history.stretches) {
    points.push_back({one.first_step, one.steps, std::llround(one.mean_ns),
                      std::llround(one.least_ns), std::llround(one.most_ns),
                      one.is_steady ? "steady" : "traced"});
  }
  const Json line{{"name", ""}, {"points", std::move(points)}};
  return {
      "steps",
      dump_json({{"lines", Json::array({line})}, {"others", "Warm-up, traced or unfinished"}}, -1)};
}

// Of the process that had the longest.
void add_longest_stalls(const WatchReport& report, Section& section) {
  const ProcessHistory& process =
      *std::ranges::max_element(report.processes, {}, [](const ProcessHistory& one) {
        return one.steps.longest_stalls.empty() ? 0 : one.steps.longest_stalls.front().lost_ns;
      });
  std::vector<std::string> texts;
  for (const WatchedStall& stall : process.steps.longest_stalls) {
    if (texts.size() == kMostStallsShown) break;
    texts.push_back(fmt::format("{} at step {} ({})", format_duration(stall.lost_ns),
                                format_count(static_cast<double>(stall.step)),
                                time_of_day(stall.start_unix_ns)));
  }
  if (texts.empty()) return;
  section.add({fmt::format("The longest {}{} cost {}.", texts.size() > 1 ? "stalls" : "stall",
                           report.owner_text(process), fmt::join(texts, ", "))});
}

void add_step_history(const WatchReport& report, bool pictures, Document& document) {
  const ProcessHistory& process = report.processes[report.main_process];
  const StepHistory& history = process.steps;
  if (history.stretches.empty()) return;
  Section& section = document.add_topic(
      "Step time", report.processes.size() > 1 ? process_label(process.status) : "");
  if (pictures) {
    section.picture = watched_steps_picture(history);
  } else {
    add_step_sparkline(history.stretches, section);
  }
  Table table({{"From step"},
               {"At", ColumnKind::kLabel},
               {"Before"},
               {"After"},
               {"Change", ColumnKind::kChange},
               {"Why", ColumnKind::kRemark}});
  const size_t hidden =
      history.changes.size() - std::min(history.changes.size(), kMostChangesShown);
  for (size_t at = hidden; at < history.changes.size(); ++at) {
    const StepTimeChange& change = history.changes[at];
    const double fraction = change.after_ns / std::max(change.before_ns, 1.0) - 1;
    table.add_row(
        {Cell::count(change.step), time_of_day(change.unix_ns), Cell::duration(change.before_ns),
         Cell::duration(change.after_ns),
         Cell::of(fraction, format_change(fraction), fraction > 0 ? Tone::kBad : Tone::kGood),
         report.cause_of_change(at)});
  }
  section.add(std::move(table));
  if (history.changes.empty() && history.mean_ns) section.add({"Step time has not changed."});
  if (!history.mean_ns)
    section.add({"It is not known, as all the steps were warm-up, traced or unfinished."});
  add_longest_stalls(report, section);
  if (hidden > 0) section.add_note(fmt::format("--json has {} earlier changes too.", hidden));
  if (history.steps_of_other_loops > 0) {
    section.add_note(
        fmt::format("This leaves out {} of other loops, as at start-up.",
                    count_of(static_cast<double>(history.steps_of_other_loops), "step")));
  }
}

void add_explanation(const WatchReport& report, const ExplainedCapture& explained,
                     Document& document) {
  const std::string& reason = explained.capture.reason;
  const std::string what = reason == "slow"     ? "Slow steps"
                           : reason == "stalls" ? "Stalls"
                                                : "The requested capture";
  Section& section = document.add_topic(
      fmt::format("{} at step {}", what, format_count(static_cast<double>(explained.capture.step))),
      fmt::format("{}, against {}; both were traced",
                  process_label(report.processes[explained.process].status),
                  explained.is_against_itself ? "the steps around them" : "its healthy steps"));
  const Comparison& comparison = explained.compared.comparisons.front();
  section.add({explained.summary});
  for (const Finding& finding : explained.new_findings) {
    section.add({.text = finding.message, .label = finding.id + ":"});
    if (finding.origin) section.add({.text = line_text(*finding.origin), .label = "At:"});
    section.add({.text = finding.remedy, .label = "Fix:"});
  }
  section.add({.text = fmt::format("stepscope {} {}",
                                   explained.is_against_itself
                                       ? "report"
                                       : "compare " + shell_word(explained.healthy_file.native()),
                                   shell_word(explained.file.native())),
               .style = Paragraph::Style::kCommand});
  if (&explained == report.explained.data() && comparison.gpu_cause.empty())
    add_changes(comparison, kKernelChangesShown, document);
}

std::string hung_stream_text(const HungStream& stream) {
  if (stream.unfinished == 0)
    return fmt::format("is idle. Its last work was {}.", short_kernel_name(stream.last_work));
  std::vector<std::string> names;
  for (const std::string& name : stream.suspects) {
    if (names.size() < kMostSuspectsShown) names.push_back(short_kernel_name(name));
  }
  if (stream.suspects.size() > names.size())
    names.push_back(fmt::format("{} more", stream.suspects.size() - names.size()));
  return fmt::format(
      "has not finished {}{}, and has {} outstanding.", names.size() > 1 ? "one of " : "",
      fmt::join(names, ", "),
      count_of(static_cast<double>(stream.unfinished), "launch or copy", "launches and copies"));
}

void add_hang(const ProcessStatus& status, const Hang& hang, Document& document) {
  const std::string outcome = hang.outcome == "open" ? "so far" : "and then " + hang.outcome;
  Section& section = document.add_topic(
      fmt::format("Hang of {} after {}", process_label(status),
                  count_of(static_cast<double>(hang.steps), "step")),
      fmt::format("from {}, for {} {}", time_of_day(hang.since_unix_ns),
                  format_duration(static_cast<double>(hang.until_unix_ns - hang.since_unix_ns)),
                  outcome));
  section.tone = Tone::kBad;
  for (const HungStream& stream : hang.streams) {
    section.add({fmt::format("On the GPU, {} {}", stream.name, hung_stream_text(stream)),
                 stream.unfinished > 0 ? Tone::kBad : Tone::kPlain, Paragraph::Style::kBullet});
  }
  for (const HungThread& thread : hang.threads) {
    std::string text =
        fmt::format("Thread {} ({}) {} {}.", thread.tid, thread.name,
                    thread.is_in_call ? "is in" : "is outside CUDA, and last called", thread.call);
    if (!thread.last_work.empty())
      text += fmt::format(" It last launched {}.", short_kernel_name(thread.last_work));
    section.add({.text = text, .style = Paragraph::Style::kBullet});
    for (size_t at = 0; at < std::min(thread.python_stack.size(), kMostFramesShown); ++at)
      section.add({thread.python_stack[at], Tone::kFaint, Paragraph::Style::kCode});
  }
  if (!hang.streams_were_queried)
    section.add_note("The driver did not answer, so some of that work may have finished.");
}

// What its streams have not finished, and where its threads are.
std::vector<std::vector<std::string>> place_of(const Hang& hang) {
  std::vector<std::vector<std::string>> place{{hang.outcome}};
  for (const HungStream& stream : hang.streams) place.push_back(stream.suspects);
  for (const HungThread& thread : hang.threads) {
    place.push_back(thread.python_stack);
    if (thread.is_in_call) place.back().push_back(thread.call);
  }
  std::erase(place, std::vector<std::string>());
  std::ranges::sort(place);
  return place;
}

// Those of the late ranks come first, and those that are over last.
void add_hangs(const WatchReport& report, Document& document) {
  const auto is_late = [&](const ProcessStatus& status) {
    return std::ranges::count(report.late_ranks.ranks, status.rank) > 0;
  };
  std::multimap<std::tuple<bool, bool, int64_t>, std::pair<const ProcessStatus*, const Hang*>>
      hangs;
  for (const ProcessHistory& process : report.processes) {
    for (const Hang& hang : process.status.hangs) {
      if (hang.outcome != "suspected")
        hangs.insert({{hang.outcome == "resumed", !is_late(process.status), -hang.since_unix_ns},
                      {&process.status, &hang}});
    }
  }
  for (size_t shown = 0; shown < kMostHangsShown && !hangs.empty(); ++shown) {
    const auto first = hangs.extract(hangs.begin());
    const ProcessStatus& status = *first.mapped().first;
    const Hang& hang = *first.mapped().second;
    add_hang(status, hang, document);
    const auto place = place_of(hang);
    const size_t alike = std::erase_if(hangs, [&](const auto& entry) {
      const auto& [other_status, other] = entry.second;
      return other_status != &status && is_late(*other_status) == is_late(status) &&
             other->steps == hang.steps && place_of(*other) == place;
    });
    if (alike > 0) {
      document.sections.back().add(
          {fmt::format("{} hung at the same place.",
                       count_of(static_cast<double>(alike), "other process", "other processes"))});
    }
  }
  if (!hangs.empty())
    document.sections.back().add_note(fmt::format("--json has {} more hangs.", hangs.size()));
}

void add_watched_processes(const WatchReport& report, Document& document) {
  Table processes({{"Process", ColumnKind::kLabel},
                   {"Host", ColumnKind::kName},
                   {"State", ColumnKind::kLabel},
                   {"Steps"},
                   {"Step time"},
                   {"Stalls"},
                   {"Captures"}});
  for (const ProcessHistory& process : report.processes) {
    const ProcessStatus& status = process.status;
    const bool hangs = status.state == "running" && lasting_hang_of(status) != nullptr;
    processes.add_row({process_label(status), status.host,
                       hangs ? Cell("hung", Tone::kBad) : Cell(status.state),
                       Cell::count(status.steps), Cell::duration(process.steps.mean_ns),
                       Cell::count(process.steps.stalls), Cell::count(status.captures.size())});
  }
  if (report.processes.size() > 1) document.add_topic("Processes").add(std::move(processes));

  const ProcessHistory& main = report.processes[report.main_process];
  Table captures({{"Step"}, {"At", ColumnKind::kLabel}, {"Size"}, {"File", ColumnKind::kRemark}});
  for (const CaptureNote& capture : main.status.captures) {
    captures.add_row({Cell::count(capture.step), time_of_day(capture.unix_ns),
                      format_bytes(static_cast<double>(capture.bytes)),
                      (main.path / capture.file).native()});
  }
  if (!captures.rows.empty()) document.add_topic("Captures").add(std::move(captures));
}

}  // namespace

std::string late_ranks_text(const LateRanks& late) {
  return fmt::format("{} {} did not arrive: {}.", late.ranks.size() > 1 ? "Ranks" : "Rank",
                     fmt::join(late.ranks, ", "), late.reason);
}

std::string watched_steps_text(const ProcessHistory& process) {
  const ProcessStatus& status = process.status;
  std::string text = fmt::format(
      "{} ({}): {}", process_label(status), status.state,
      count_of(static_cast<double>(status.steps - process.steps.steps_of_other_loops), "step"));
  if (process.steps.mean_ns) text += " of " + format_duration(*process.steps.mean_ns);
  if (status.steps > 0) text += status.step_source == "markers" ? ", from markers" : ", inferred";
  if (process.steps.stalls > 0)
    text += ", " + count_of(static_cast<double>(process.steps.stalls), "stall");
  return text;
}

Document watch_page(const WatchReport& report, const std::string& run_name, bool pictures) {
  Document document;
  Section& opening = document.add_page(run_name);
  if (report.processes.empty()) {
    opening.add({"No process has given the GPU work."});
    return document;
  }
  const ProcessHistory& main = report.processes[report.main_process];
  opening.add_note(main.status.command).add({watched_steps_text(main), Tone::kHeading});
  if (!report.late_ranks.ranks.empty())
    opening.add({late_ranks_text(report.late_ranks), Tone::kBad});
  for (const QualityNote& note : report.quality.notes()) opening.add({note.message, Tone::kNotice});
  const bool hangs = std::ranges::any_of(report.processes, [](const ProcessHistory& one) {
    return lasting_hang_of(one.status) != nullptr;
  });
  if (hangs) add_hangs(report, document);
  add_step_history(report, pictures, document);
  add_watched_gpus(report, document);
  for (const ExplainedCapture& explained : report.explained)
    add_explanation(report, explained, document);
  if (!hangs) add_hangs(report, document);
  add_watched_processes(report, document);
  return document;
}

}  // namespace stepscope
