#include <algorithm>

#include "api/json/json.h"
#include "base/error.h"
#include "cli/console.h"
#include "cli/run_input.h"
#include "present/pages/pages.h"
#include "present/pages/watch_page.h"
#include "present/pages/watch_tables.h"

namespace stepscope {
namespace {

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
                {"--markdown", &markdown_, "Print Markdown, as for an issue or a pull request"},
                {"--html", &html_, "Print a page with pictures and timelines, which opens offline"},
                {.names = "--csv",
                 .target = &csv_,
                 .help = "Print one table for a spreadsheet",
                 .choices = {"steps", "kernels", "modules", "lines", "phases", "ranks", "gpus"}},
                {"--top", &rows_, "Show this many kernels and operators (default 10)", "N"},
                {"--brief", &brief_, "Show only the verdict, the findings and the GPU's time"},
                {"--each-step", &each_step_, "Add a table with a row for each step"},
                {"--bytes", &bytes_rules_,
                 "Each launch of a matching kernel moves N bytes; repeatable", "REGEX=N"},
            },
        .examples = {"stepscope report run.db", "stepscope report trace.json.gz --steps infer",
                     "stepscope report run.db --html > report.html",
                     "stepscope report run/ --each-step",
                     "stepscope report run.db --bytes 'softmax=2.5e8'",
                     "stepscope report run.db --csv kernels > kernels.csv"}};
    steps_.add_to(spec);
    return spec;
  }

  int run() override {
    if (std::ranges::count(std::array{json_, markdown_, html_, !csv_.empty()}, true) > 1)
      throw Error("--json, --markdown, --html and --csv cannot go together");
    if (rows_.value_or(0) < 0) throw Error("--top cannot be negative");
    if (is_watch_folder(run_)) return report_watched_job();
    if (csv_ == "gpus")
      throw Error(run_, "is no watched job; 'stepscope sql' gives its table gpu_readings");
    ReportOptions options{{steps_.options()}, /*is_comparable=*/false, /*with_timelines=*/html_};
    for (const std::string& rule : bytes_rules_) options.bytes.push_back(parse_bytes_rule(rule));
    const Report report = report_repaired_run(run_, options);
    const auto rows =
        static_cast<size_t>(rows_.value_or(html_ ? kRowsOfAPage : ReportLayout().rows));
    const ReportLayout layout{rows, each_step_, brief_, /*pictures=*/html_};
    if (json_) {
      write_report_json(report, print_result);
    } else if (html_) {
      print_result(as_html(report_page(report, run_, layout)));
    } else if (csv_.empty()) {
      print_document(report_page(report, run_, layout), markdown_);
    } else {
      print_result(as_csv(report_sheet(report, csv_)));
      print_quality_notes(run_, report.run.quality);
    }
    return kExitDone;
  }

 private:
  int report_watched_job() const {
    steps_.refuse_for_watched_job(run_);
    if (!csv_.empty()) {
      print_quality_notes(run_, write_watched_table(run_, csv_, print_result).notes());
      return kExitDone;
    }
    const WatchReport report = report_watch(run_, ProgressBar().callback());
    if (json_) {
      print_json(watch_json(report));
    } else if (html_) {
      print_result(as_html(watch_page(report, run_, /*pictures=*/true)));
    } else {
      print_document(watch_page(report, run_, /*pictures=*/false), markdown_);
    }
    return kExitDone;
  }

  std::string run_;
  bool json_ = false;
  bool markdown_ = false;
  bool html_ = false;
  std::string csv_;
  std::optional<int64_t> rows_;
  bool each_step_ = false;
  bool brief_ = false;
  std::vector<std::string> bytes_rules_;
  StepArguments steps_;
};

const Registered<ReportCommand> kReportCommand;

}  // namespace
}  // namespace stepscope
