#pragma once

#include <QLabel>
#include <QStatusBar>

#include "models/workspace.h"

namespace stepscope::gui {

// Says what is open and, while a run loads, shows progress and a button to cancel.
class StatusLine : public QStatusBar {
 public:
  explicit StatusLine(Workspace& workspace);
};

// Shows the workspace's last failure until it is dismissed or something else opens.
class FailureBanner : public QWidget {
 public:
  explicit FailureBanner(Workspace& workspace);

 protected:
  void paintEvent(QPaintEvent* event) override;
};

}  // namespace stepscope::gui
