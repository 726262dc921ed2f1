#pragma once

#include <QWidget>

#include "index/counters.h"
#include "models/workspace.h"

namespace stepscope::gui {

// Step time over a watched job, with its changes and captures, and below it a lane for each figure
// of its GPU. A click opens the nearest capture. It is hidden unless such a job is open.
class WatchStrip : public QWidget {
 public:
  explicit WatchStrip(Workspace& workspace);

  QPointF point_of(double step, double cycle_ns) const;
  QRect lane_box(size_t lane) const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

 private:
  struct GpuLane {
    QString title;
    LevelIndex levels;
  };

  const ProcessHistory& process() const;
  QRectF plot() const;
  void show_job();
  void make_gpu_lanes();
  void paint_steps(QPainter& painter) const;
  void paint_events(QPainter& painter) const;
  void paint_gpu_lanes(QPainter& painter) const;

  Workspace& workspace_;
  double first_step_ = 0;
  double end_step_ = 1;
  double top_ns_ = 1;
  QString lanes_title_;
  std::vector<GpuLane> lanes_;
};

}  // namespace stepscope::gui
