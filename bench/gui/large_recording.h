#pragma once

#include <cstdint>
#include <filesystem>

namespace stepscope::gui {

// Made-up training steps on 8 threads and 8 streams, enough lanes to fill a screen, with one long
// kernel and one spin-wait in the middle.
void write_large_recording(const std::filesystem::path& file, int64_t events);

}  // namespace stepscope::gui
