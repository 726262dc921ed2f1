#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "summary/run_summary.h"

namespace stepscope {

// Rises only when older programs could no longer read a summary. They ignore unknown fields.
inline constexpr int kSummaryFormatVersion = 1;

// One line of JSON. The same summary always gives the same text.
std::string summary_to_json(const RunSummary& summary);
// That JSON in one zstd frame.
std::string encode_summary(const RunSummary& summary);

// Reads either form. Throws an Error that names `source` if the bytes are damaged or too new.
RunSummary decode_summary(std::string_view bytes, const std::filesystem::path& source);

// For reading many summaries of one program: what follows from a kernel's name is worked out once.
using FactsByName = std::map<std::string, KernelFacts>;
RunSummary decode_summary(std::string_view bytes, const std::filesystem::path& source,
                          FactsByName& facts_by_name);

}  // namespace stepscope
