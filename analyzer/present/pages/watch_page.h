#pragma once

#include <string>

#include "present/document/document.h"
#include "watch/watch_report.h"

namespace stepscope {

// With `pictures`, step time is plotted. Without, it is a line of text.
Document watch_page(const WatchReport& report, const std::string& run_name, bool pictures);

// Those of the main process, and any other whose memory is running out.
void add_watched_gpus(const WatchReport& report, Document& document);

// "1,600 MHz, held down by the power cap for 40% of the run, 360 W."
std::string watched_gpu_state_text(const GpuHistory& gpu);
std::string late_ranks_text(const LateRanks& late);
// "rank 3 (running): 12,000 steps of 151 ms, inferred"
std::string watched_steps_text(const ProcessHistory& process);

}  // namespace stepscope
