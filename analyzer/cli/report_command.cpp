#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/error.h"
#include "cli/console.h"
#include "cli/run_input.h"
#include "render/ranks.h"
#include "render/report.h"

namespace stepscope {
namespace {

BytesRule parse_bytes_rule(const std::string& text) {
  const size_t equals = text.rfind('=');
  double bytes = 0;
  if (equals != std::string::npos && equals > 0) {
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data() + equals + 1, last, bytes);
    if (error == std::errc() && end == last && std::isfinite(bytes) && bytes > 0) {
      return {text.substr(0, equals), bytes};
    }
  }
  throw Error(fmt::format(
      "--bytes takes REGEX=N with a positive number, as in softmax=2.5e8, not \"{}\"", text));
}

class ReportCommand : public Command {
 public:
  CommandSpec spec() override {
    CommandSpec spec{
        .name = "report",
        .position = 20,
        .summary = "Show where each step's time goes, and what to do about it",
        .arguments =
            {
                {.names = "RUN",
                 .target = &run_,
                 .help = "A recording, another tool's trace, or a folder with one for each rank",
                 .required = true},
                {"--json", &json_, "Print every figure as JSON"},
                {.names = "--csv",
                 .target = &csv_,
                 .help = "Print one table for a spreadsheet",
                 .choices = {"steps", "kernels", "ranks"}},
                {"--top", &rows_, "Show this many kernels and operators (default 10)", "N"},
                {"--brief", &brief_, "Show only the verdict, the findings and the GPU's time"},
                {"--each-step", &each_step_, "Add a table with a row for each step"},
                {"--bytes", &bytes_rules_,
                 "Each launch of a matching kernel moves N bytes; repeatable", "REGEX=N"},
            },
        .examples = {"stepscope report run.db", "stepscope report trace.json.gz --steps infer",
                     "stepscope report run/ --each-step",
                     "stepscope report run.db --bytes 'softmax=2.5e8'",
                     "stepscope report run.db --csv kernels > kernels.csv"}};
    steps_.add_to(spec);
    return spec;
  }

  int run() override {
    if (json_ && !csv_.empty()) throw Error("--json and --csv cannot go together");
    if (rows_ < 0) throw Error("--top cannot be negative");
    AnalysisOptions options{steps_.options()};
    for (const std::string& rule : bytes_rules_) options.bytes.push_back(parse_bytes_rule(rule));

    if (is_job(run_)) {
      print_job(load_job_with_progress(run_, options));
    } else {
      if (csv_ == "ranks")
        throw Error(run_, "is one trace, and --csv ranks needs a folder of them");
      const Trace trace = load_run_with_progress(run_);
      print_trace(trace, analyze(trace, options));
    }
    return kExitDone;
  }

 private:
  ReportLayout layout() const { return {static_cast<size_t>(rows_), each_step_, brief_}; }

  void print_trace(const Trace& trace, const Analysis& analysis) const {
    if (json_) {
      print_result(report_json(trace, analysis));
    } else if (csv_.empty()) {
      print_result(report_text(trace, analysis, run_, Terminal::of(stdout), layout()));
    } else {
      print_result(csv_ == "steps" ? report_steps_csv(analysis)
                                   : report_kernels_csv(trace, analysis));
      print_quality_notes(run_, trace.quality);
    }
  }

  void print_job(const Job& job) const {
    if (json_) {
      print_result(job_json(job));
    } else if (csv_.empty()) {
      print_result(job_text(job, run_, Terminal::of(stdout), layout()));
    } else {
      print_result(job_csv(job, csv_));
      Quality quality;
      for (const QualityNote& note : job.run.quality) quality.add(note);
      print_quality_notes(run_, quality);
    }
  }

  std::string run_;
  bool json_ = false;
  std::string csv_;
  int64_t rows_ = static_cast<int64_t>(ReportLayout().rows);
  bool each_step_ = false;
  bool brief_ = false;
  std::vector<std::string> bytes_rules_;
  StepArguments steps_;
};

const Registered<ReportCommand> kReportCommand;

}  // namespace
}  // namespace stepscope
