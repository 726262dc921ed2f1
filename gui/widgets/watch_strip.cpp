#include "widgets/watch_strip.h"

#include <fmt/format.h>

#include <QMouseEvent>
#include <QPainter>

#include "base/units.h"
#include "models/text.h"
#include "present/pages/watch_page.h"
#include "watch/watch_report.h"
#include "widgets/theme.h"
#include "widgets/timeline/counter_painter.h"

namespace stepscope::gui {
namespace {

constexpr int kWatchStripHeight = 150;
constexpr int kGpuLaneHeight = 20;
constexpr QMargins kAroundPlot{190, 26, 16, 22};
// The lanes share the plot's axis, so their "time" counts parts of a step.
constexpr double kTicksInAStep = 1000;

double step_at(std::span<const StepStretchTimes> stretches, int64_t unix_ns) {
  const auto within = std::ranges::lower_bound(stretches.first(stretches.size() - 1), unix_ns, {},
                                               &StepStretchTimes::end_unix_ns);
  const double steps_left = static_cast<double>(within->end_unix_ns - unix_ns) / within->mean_ns;
  const auto steps = static_cast<double>(within->steps);
  return static_cast<double>(within->first_step) + steps - std::clamp(steps_left, 0.0, steps);
}

QString headline_of(const WatchReport& report) {
  std::string text = watched_steps_text(report.processes[report.main_process]);
  if (!report.late_ranks.ranks.empty()) {
    text += ". " + late_ranks_text(report.late_ranks);
  } else if (lasting_hang_of(report.processes[report.main_process].status) != nullptr) {
    text += ". It hung, and 'stepscope report' says where.";
  } else if (!report.explained.empty()) {
    text += ". " + report.explained.front().cause;
  }
  return qt_text(text);
}

}  // namespace

WatchStrip::WatchStrip(Workspace& workspace) : workspace_(workspace) {
  setObjectName("watch strip");
  hide();
  connect(&workspace, &Workspace::watched_job_changed, this, &WatchStrip::show_job);
}

const ProcessHistory& WatchStrip::process() const {
  return workspace_.watched_job()->processes[workspace_.watched_job()->main_process];
}

void WatchStrip::show_job() {
  setVisible(workspace_.watched_job() != nullptr);
  if (workspace_.watched_job() == nullptr) return;
  const std::vector<StepStretchTimes>& stretches = process().steps.stretches;
  first_step_ = stretches.empty() ? 0 : static_cast<double>(stretches.front().first_step);
  end_step_ = std::max(first_step_ + 1, static_cast<double>(process().status.steps));
  // Warm-up and stalls would flatten the rest.
  top_ns_ = 1;
  for (const StepStretchTimes& stretch : stretches) {
    if (stretch.is_steady || !process().steps.mean_ns)
      top_ns_ = std::max(top_ns_, 1.25 * stretch.mean_ns);
  }
  make_gpu_lanes();
  setFixedHeight(kWatchStripHeight + kGpuLaneHeight * static_cast<int>(lanes_.size()));
  setAccessibleName(headline_of(*workspace_.watched_job()));
  update();
}

void WatchStrip::make_gpu_lanes() {
  lanes_.clear();
  lanes_title_.clear();
  const WatchReport& job = *workspace_.watched_job();
  const auto [owner, gpu] = job.gpu_to_draw();
  if (gpu == nullptr) return;
  lanes_title_ = qt_text(fmt::format("GPU {}{}: {}", gpu->device_id, job.owner_text(*owner),
                                     watched_gpu_state_text(*gpu)));
  const std::vector<StepStretchTimes>& stretches = process().steps.stretches;
  if (stretches.empty()) return;
  for (CounterSeries& series : counter_series_of(*gpu)) {
    for (CounterSeries::Point& point : series.points)
      point.time_ns = std::llround(kTicksInAStep * step_at(stretches, point.time_ns));
    lanes_.push_back({qt_text(series.name), LevelIndex(std::move(series))});
  }
}

QRectF WatchStrip::plot() const {
  return QRect(0, 0, width(), kWatchStripHeight).marginsRemoved(kAroundPlot);
}

QRect WatchStrip::lane_box(size_t lane) const {
  return {kAroundPlot.left(), kWatchStripHeight + kGpuLaneHeight * static_cast<int>(lane),
          plot().toRect().width(), kGpuLaneHeight - 3};
}

QPointF WatchStrip::point_of(double step, double cycle_ns) const {
  const double across = std::clamp((step - first_step_) / (end_step_ - first_step_), 0.0, 1.0);
  return {plot().left() + across * plot().width(),
          plot().bottom() - std::min(cycle_ns / top_ns_, 1.0) * plot().height()};
}

void WatchStrip::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  const Theme& theme = theme_of(palette());
  painter.fillRect(rect(), theme.canvas);
  painter.setPen(theme.text);
  painter.drawText(QPoint(8, 17),
                   fontMetrics().elidedText(accessibleName(), Qt::ElideRight, width() - 16));
  for (const double ns : {0.0, top_ns_ / 2, top_ns_}) {
    if (process().steps.stretches.empty()) break;
    painter.setPen(theme.grid);
    painter.drawLine(point_of(first_step_, ns), point_of(end_step_, ns));
    painter.setPen(theme.faint_text);
    painter.drawText(QRectF(0, point_of(0, ns).y() - 10, plot().left() - 8, 20),
                     Qt::AlignRight | Qt::AlignVCenter, qt_text(format_duration(ns)));
  }
  const QRectF below(plot().bottomLeft(), QSizeF(plot().width(), kAroundPlot.bottom()));
  painter.drawText(below, Qt::AlignLeft | Qt::AlignVCenter,
                   qt_text("step " + format_count(first_step_)));
  painter.drawText(below, Qt::AlignRight | Qt::AlignVCenter, qt_text(format_count(end_step_)));
  painter.drawText(below, Qt::AlignCenter, lanes_title_);
  paint_gpu_lanes(painter);
  painter.setRenderHint(QPainter::Antialiasing);
  paint_events(painter);
  paint_steps(painter);
}

void WatchStrip::paint_gpu_lanes(QPainter& painter) const {
  const Theme& theme = theme_of(palette());
  const TimeScale scale({kTicksInAStep * first_step_, kTicksInAStep * end_step_}, 0, plot().left(),
                        plot().width());
  for (size_t at = 0; at < lanes_.size(); ++at) {
    const QRect box = lane_box(at);
    painter.setClipRect(box);
    const QString peak = paint_levels(painter, theme, scale, box, lanes_[at].levels);
    painter.setClipping(false);
    const QRect label(8, box.top(), box.left() - 16, box.height());
    painter.drawText(label, Qt::AlignLeft | Qt::AlignVCenter, lanes_[at].title);
    painter.drawText(label, Qt::AlignRight | Qt::AlignVCenter, peak);
  }
}

void WatchStrip::paint_steps(QPainter& painter) const {
  const Theme& theme = theme_of(palette());
  QPolygonF line;
  for (const StepStretchTimes& stretch : process().steps.stretches) {
    const double middle =
        static_cast<double>(stretch.first_step) + static_cast<double>(stretch.steps) / 2;
    painter.setPen(QPen(with_alpha(stretch.is_steady ? theme.accent : theme.faint_text, 0.4), 2));
    painter.drawLine(point_of(middle, stretch.least_ns),
                     point_of(middle, stretch.most_ns) - QPointF(0, 1));
    if (stretch.is_steady) line << point_of(middle, stretch.mean_ns);
  }
  painter.setPen(QPen(theme.accent, 2));
  painter.drawPolyline(line);
}

void WatchStrip::paint_events(QPainter& painter) const {
  const Theme& theme = theme_of(palette());
  for (const StepTimeChange& change : process().steps.changes) {
    const auto step = static_cast<double>(change.step);
    painter.setPen(
        QPen(change.after_ns > change.before_ns ? theme.loss : theme.saving, 1, Qt::DashLine));
    painter.drawLine(point_of(step, 0), point_of(step, top_ns_));
  }
  double free_from = 0;
  painter.setPen(theme.faint_text);
  painter.setBrush(theme.faint_text);
  for (const CaptureNote& capture : process().status.captures) {
    const QPointF foot = point_of(static_cast<double>(capture.step), 0);
    painter.drawPolygon(
        QPolygonF({foot - QPointF(5, 0), foot + QPointF(5, 0), foot - QPointF(0, 8)}));
    if (foot.x() < free_from) continue;
    const QString label = qt_text(capture.reason);
    painter.drawText(foot + QPointF(8, -3), label);
    free_from = foot.x() + fontMetrics().horizontalAdvance(label) + 16;
  }
}

void WatchStrip::mousePressEvent(QMouseEvent* event) {
  const std::vector<CaptureNote>& captures = process().status.captures;
  const auto nearest = std::ranges::min_element(captures, {}, [&](const CaptureNote& capture) {
    return std::abs(point_of(static_cast<double>(capture.step), 0).x() - event->position().x());
  });
  if (nearest != captures.end()) workspace_.open_capture(nearest - captures.begin());
}

}  // namespace stepscope::gui
