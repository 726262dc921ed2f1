#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/utf8.h"
#include "import/nsys_parts.h"

namespace stepscope {
namespace {

// The values of the table ENUM_DIAGNOSTIC_SEVERITY_LEVEL.
constexpr int64_t kNsysWarning = 2;
constexpr int64_t kNsysError = 3;

bool diagnostic_mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return !std::ranges::search(text, phrase, {}, lower, lower).empty();
  });
}

std::string quote_of_nsys(std::string_view text) {
  constexpr size_t kLongestQuote = 240;
  std::string line = to_valid_utf8(text);
  std::ranges::replace(line, '\n', ' ');
  return fmt::format("Nsight Systems warned: \"{}\"", ellipsize(line, kLongestQuote));
}

}  // namespace

// Its warnings are only text, and most are about sampling or about helper processes that never
// used a GPU.
void read_nsys_diagnostics(NsysExport& source, Trace& trace) {
  std::set<int64_t> gpu_pids;
  for (const Stream& stream : trace.streams) gpu_pids.insert(stream.pid);
  Statement rows = source.select("DIAGNOSTIC_EVENT", {"severity", "text", "globalPid"});
  while (rows.next_row()) {
    const std::string_view text = rows.text(1);
    const bool is_warning =
        rows.is_null(0) || rows.integer(0) == kNsysWarning || rows.integer(0) == kNsysError;
    if (!is_warning || !diagnostic_mentions(text, {"CUDA", "CUPTI", "NVTX"})) continue;
    const bool about_cuda = diagnostic_mentions(text, {"CUDA", "CUPTI"});
    const bool of_gpu_process = gpu_pids.contains(nsys_pid(rows.integer(2)));
    if (diagnostic_mentions(text, {"dropped", " lost", "overflow", "incomplete", "discarded"})) {
      trace.quality.add({"nsys-lost-records", quote_of_nsys(text), 1, /*records_lost=*/true});
    } else if (about_cuda &&
               (trace.work.empty() || (of_gpu_process && diagnostic_mentions(text, {"Not all"})))) {
      trace.quality.add({"nsys-warnings", quote_of_nsys(text), 1});
    }
  }
}

}  // namespace stepscope
