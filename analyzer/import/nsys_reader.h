#pragma once

#include <filesystem>

#include "base/progress.h"
#include "base/sqlite.h"
#include "model/trace.h"

namespace stepscope {

// Whether it is what `nsys export --type sqlite` writes. Throws Error if the file is cut short.
bool is_nsys_export(const Database& database);

// Returns a finalized trace. Throws Error for a damaged file or one of another kind.
// `shown_as` is the name in messages, where `file` is only a temporary copy.
Trace read_nsys_export(const std::filesystem::path& file, const Progress& progress = {},
                       const std::filesystem::path& shown_as = {});

}  // namespace stepscope
