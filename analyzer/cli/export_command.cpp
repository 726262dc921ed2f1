#include <fmt/format.h>

#include "analysis/origin/stack_tree.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/companion.h"
#include "cli/console.h"
#include "cli/output_guard.h"
#include "cli/run_input.h"
#include "present/perfetto/export_trace.h"
#include "present/perfetto/export_watch.h"

namespace stepscope {
namespace {

class ExportCommand : public Command {
 public:
  CommandSpec spec() override {
    CommandSpec spec{
        .name = "export",
        .position = 80,
        .summary = "Write a trace for Perfetto, stacks for a flame graph, or a Parquet table",
        .arguments =
            {{.names = "RUN",
              .target = &input_,
              .help = "A recording, another tool's trace, or the folder of a watched job",
              .required = true},
             {"-o,--output", &output_,
              "The JSON file; a name ending in .gz compresses it, and .parquet writes a table",
              "FILE", true},
             {"--step", &slice_, "Only these steps of each rank, counted from 0, both included",
              "N..M"},
             {"--folded", &folded_,
              "Write kernel time by stack instead, as for a name ending in .folded"},
             {"--force", &force_, "Replace a file that no export wrote"}},
        .examples = {"stepscope export run.db -o run.json.gz",
                     "stepscope export huge.sqlite --step 100..102 -o slice.json",
                     "stepscope export run.db -o events.parquet"}};
    step_arguments_.add_to(spec);
    return spec;
  }

  int run() override {
    const auto slice = slice_.empty() ? std::nullopt : std::optional(parse_step_slice(slice_));
    const StepOptions step_options = step_arguments_.options();
    const bool folds = folded_ || output_.ends_with(".folded");
    const bool is_table = !folds && output_.ends_with(".parquet");
    if (is_watch_folder(input_)) {
      if (folds || is_table || slice) {
        throw Error(input_, "is a watched job; stacks, tables and --step need one of its captures");
      }
      return write_watched_job();
    }
    if (is_table) {
      guard_output({input_}, output_, OutputKind::kParquet, force_);
      become_python({"parquet", input_, output_, step_options.ignore_markers ? "infer" : "auto",
                     step_options.marker_pattern, slice_});
    }
    guard_output({input_}, output_, folds ? OutputKind::kFoldedStacks : OutputKind::kExport,
                 force_);
    const Trace trace = open_repaired_run(input_);
    const Steps steps = find_steps(trace, step_options);
    const Selection selection(trace, steps, slice);
    if (folds) return write_stacks(trace, selection);
    const int64_t kernels =
        export_trace(trace, steps, selection, output_, ProgressBar().callback());
    print_quality_notes(input_, trace.quality.notes());
    announce_export(count_of(kernels, "kernel"));
    return kExitDone;
  }

 private:
  int write_watched_job() const {
    step_arguments_.refuse_for_watched_job(input_);
    guard_output({input_}, output_, OutputKind::kExport, force_);
    const WatchReport report = read_watched_job(input_);
    if (report.processes.empty()) throw Error(input_, "holds no process that gave the GPU work");
    export_watch(report, output_);
    print_quality_notes(input_, report.quality.notes());
    announce_export(count_of(static_cast<double>(report.processes.size()), "process", "processes"));
    return kExitDone;
  }

  void announce_export(const std::string& content) const {
    print_diagnostic(fmt::format("wrote {}: {}, {}; open it at https://ui.perfetto.dev", output_,
                                 content, format_bytes(std::filesystem::file_size(output_))));
  }

  int write_stacks(const Trace& trace, const Selection& selection) const {
    std::vector<Index> work;
    for (Index index = 0; index < trace.work.size(); ++index) {
      if (selection.has_work(index)) work.push_back(index);
    }
    StackNode root;
    root.add(0, trace, work);
    write_file(output_, folded_stacks(root));
    print_quality_notes(input_, trace.quality.notes());
    print_diagnostic(fmt::format("wrote {}: {} of kernel time, in nanoseconds", output_,
                                 format_duration(root.ns[0])));
    return kExitDone;
  }

  std::string input_;
  std::string output_;
  std::string slice_;
  bool folded_ = false;
  bool force_ = false;
  StepArguments step_arguments_;
};

const Registered<ExportCommand> kExportCommand;

}  // namespace
}  // namespace stepscope
