#include "present/pages/watch_tables.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "watch/folder/gpu_file.h"
#include "watch/folder/step_file.h"
#include "watch/folder/watch_folder.h"

namespace stepscope {
namespace {

using AddRow = std::function<void(const std::string&)>;

std::string cell_if_known(int64_t figure) {
  return figure >= 0 ? fmt::to_string(figure) : "";
}

void add_step_rows(const std::filesystem::path& folder, Quality& quality, const AddRow& add_row) {
  int64_t step = 0;
  for (const WatchedStep& row : read_step_file(folder / kStepFileName, quality)) {
    add_row(fmt::format("{},{},{},{},{},{}", step, row.steps, row.end_unix_ns,
                        row.total_ns / row.steps, row.launches / row.steps, row.phase()));
    step += row.steps;
  }
}

void add_gpu_rows(const std::filesystem::path& folder, Quality& quality, const AddRow& add_row) {
  for (const auto& [one, used_bytes, free_bytes] : read_gpu_file(folder / kGpuFileName, quality)) {
    std::string cells = fmt::to_string(one.device_id);
    for (const int64_t figure :
         std::initializer_list<int64_t>{one.start_ns, one.end_ns, one.energy_mj, one.sm_clock_mhz,
                                        one.memory_clock_mhz, one.clock_limits, one.power_mw,
                                        one.temperature_c, one.processes, used_bytes, free_bytes})
      cells += ',' + cell_if_known(figure);
    add_row(cells);
  }
}

}  // namespace

Quality write_watched_table(const std::filesystem::path& folder, std::string_view table,
                            const std::function<void(std::string_view)>& write) {
  constexpr size_t kPieceBytes = 1 << 16;
  if (table != "steps" && table != "gpus")
    throw Error(folder, "is a watched job, whose only tables are --csv steps and --csv gpus");
  std::string text =
      table == "steps"
          ? "rank,pid,step,steps,end_unix_ns,cycle_ns,launches,phase\n"
          : "rank,pid,device_id,start_unix_ns,end_unix_ns,energy_mj,sm_clock_mhz,memory_clock_mhz,"
            "clock_limits,power_mw,temperature_c,processes,used_bytes,free_bytes\n";
  Quality quality;
  for (const ProcessFolder& process : list_process_folders(folder)) {
    const std::string owner =
        fmt::format("{},{},", cell_if_known(process.status.rank), process.status.pid);
    const AddRow add_row = [&](const std::string& cells) {
      text += owner + cells + '\n';
      if (text.size() >= kPieceBytes) write(std::exchange(text, {}));
    };
    table == "steps" ? add_step_rows(process.path, quality, add_row)
                     : add_gpu_rows(process.path, quality, add_row);
  }
  write(text);
  return quality;
}

}  // namespace stepscope
