#pragma once

#include "widgets/main_window.h"

namespace stepscope::gui {

// Every command, with its keys.
void add_menus_and_toolbar(MainWindow& window);

}  // namespace stepscope::gui
