#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/track_arguments.h"
#include "history/csv_numbers.h"
#include "history/csv_results.h"
#include "history/history_writer.h"
#include "history/packing.h"

namespace stepscope {
namespace {

class TrackImportCommand : public Command {
 public:
  CommandSpec spec() override {
    CommandSpec spec{
        .name = "track import",
        .position = 52,
        .summary = "Store existing results from a CSV file of commit, time and value",
        .arguments = {history_argument(history_), {"FILE.csv", &file_, "The results", "", true}},
        .examples = {"stepscope track import history.db nightly.csv --name bert --unit ms",
                     "stepscope track import history.db qps.csv --name server --higher-is-better"}};
    add_series_arguments(spec, series_, true);
    spec.arguments.insert(
        spec.arguments.end(),
        {{"--branch", &branch_, "The commits' branch (default: the trunk)", "NAME"},
         {"--metric", &metric_, "What the values measure (default: value)", "KEY", false,
          tracked_metric_keys()},
         {"--unit", &unit_, "Their unit, if the file does not give it", "UNIT"},
         {"--higher-is-better", &higher_is_better_, "A fall is a regression"},
         {"--lower-is-better", &lower_is_better_, "A rise is a regression (the default)"},
         {"--value-column", &csv_.value_heading, "The values' heading (default: value)", "NAME"},
         {"--date-order", &date_order_, "How to read 01/02/2024", "ORDER", false, {"dmy", "mdy"}},
         {"--decimal",
          &decimal_,
          "The decimal mark, where 1,234 leaves it open",
          "MARK",
          false,
          {"point", "comma"}},
         {"--repository-url", &repository_, "Where commits are linked", "URL"}});
    return spec;
  }

  int run() override {
    const size_t metric = tracked_metric_index(metric_);
    SeriesInfo series{series_.name, series_.backend, series_.gpu,
                      checked_repository_address(repository_)};
    series.higher_is_better = direction(metric);
    if (!date_order_.empty()) {
      csv_.date_order = date_order_ == "dmy" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    }
    if (!decimal_.empty()) csv_.decimal_mark = decimal_ == "comma" ? ',' : '.';
    const CsvResults table = read_csv_results(file_, csv_);
    const std::string unit = agreed_unit(table.unit);
    if (metric == kImportedMetric) series.unit = unit;
    const std::vector<RunRecord> runs =
        records_from(table.results, metric, scale_for(metric, unit));

    HistoryWriter writer(history_);
    const int64_t series_id = writer.series_id(series);
    size_t added = 0;
    for (const RunRecord& run : runs) added += writer.add_run(series_id, run, std::nullopt) ? 1 : 0;
    writer.commit();
    for (const std::string& warning : table.warnings) print_diagnostic(file_ + ": " + warning);
    print_result(
        fmt::format("Imported {} into {}, from {} to {}{}\n", count_of(added, "result"),
                    terminal_text(series.label()), format_date(runs.front().commit.time_s),
                    format_date(runs.back().commit.time_s),
                    added == runs.size()
                        ? ""
                        : fmt::format(" ({} already there)", format_count(runs.size() - added))));
    return kExitDone;
  }

 private:
  std::optional<bool> direction(size_t metric) const {
    if (higher_is_better_ && (lower_is_better_ || metric != kImportedMetric)) {
      throw Error("--higher-is-better goes with neither --lower-is-better nor --metric");
    }
    return higher_is_better_ || lower_is_better_ ? std::optional(higher_is_better_) : std::nullopt;
  }

  std::string agreed_unit(const std::string& in_file) const {
    if (unit_.empty()) return in_file;
    if (nanoseconds_in(in_file) && nanoseconds_in(in_file) != nanoseconds_in(unit_)) {
      throw Error(file_, fmt::format("gives its values in {}, not {}", in_file, unit_));
    }
    return unit_;
  }

  double scale_for(size_t metric, const std::string& unit) const {
    if (kTrackedMetrics[metric].unit != TrackedUnit::kNanoseconds) return 1;
    if (const auto ns = nanoseconds_in(unit)) return *ns;
    throw Error(file_, fmt::format("--metric {} needs --unit ns, us, ms or s", metric_));
  }

  // A row is known by its commit and value, so a file saved again in another form adds nothing.
  std::vector<RunRecord> records_from(const std::vector<CsvResult>& results, size_t metric,
                                      double scale) const {
    std::vector<RunRecord> runs;
    std::map<std::string, int> repeats;
    for (const CsvResult& result : results) {
      const std::string key =
          fmt::format("{} {} {:.12g}", result.commit, metric_, result.value * scale);
      RunRecord& run =
          runs.emplace_back(RunRecord{{result.commit, branch_, result.time_s, result.message},
                                      content_hash(fmt::format("{} {}", key, repeats[key]++))});
      run.figures[metric] = result.value * scale;
    }
    return runs;
  }

  std::string history_;
  std::string file_;
  SeriesFilter series_;
  std::string branch_;
  std::string metric_ = "value";
  std::string unit_;
  bool higher_is_better_ = false;
  bool lower_is_better_ = false;
  std::string date_order_;
  std::string decimal_;
  std::string repository_;
  CsvOptions csv_;
};

const Registered<TrackImportCommand> kTrackImportCommand;

}  // namespace
}  // namespace stepscope
