#pragma once

#include "app/options.h"
#include "widgets/main_window.h"

namespace stepscope::gui {

// Opens the options' runs, and goes where the options say as each thing that they need arrives.
// Then calls `done`. Failures come through the workspace, and end the sequence.
void open_as_asked(MainWindow& window, const Options& options, std::function<void()> done);

}  // namespace stepscope::gui
