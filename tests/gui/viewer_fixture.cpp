#include "gui/viewer_fixture.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QTest>
#include <QTextEdit>
#include <QThreadPool>
#include <QToolTip>

#include "store/recording.h"

// Fontconfig leaks a little of its own configuration.
extern "C" [[gnu::visibility("default")]] const char* __lsan_default_suppressions() {
  return "leak:libfontconfig";
}

namespace stepscope::gui {
namespace {

void start_application() {
  if (QApplication::instance() != nullptr) return;
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("QT_LOGGING_RULES", "default.warning=false");  // What the offscreen platform lacks.
  static int count = 1;
  static std::string name = "gui_tests";
  static char* arguments = name.data();
  new QApplication(count, &arguments);
}

}  // namespace

void Viewer::SetUp() {
  start_application();
  restart();
}

void Viewer::TearDown() {
  window.reset();
  workspace.reset();
  QThreadPool::globalInstance()->waitForDone();
  QApplication::processEvents();
}

void Viewer::restart() {
  if (window) window->close();
  TearDown();
  preferences.reset();
  preferences = std::make_unique<Preferences>(QString::fromStdString(folder / "viewer.ini"));
  apply_theme(preferences->theme());
  workspace = std::make_unique<Workspace>();
  window = std::make_unique<MainWindow>(*workspace, *preferences);
  for (const char* name : {"kernels", "budget", "comparison"}) {
    new QAbstractItemModelTester(
        table(name).model(), QAbstractItemModelTester::FailureReportingMode::Fatal, window.get());
  }
  window->show();
  ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
}

std::filesystem::path Viewer::saved(const Trace& trace, std::string_view name) const {
  write_recording(trace, folder / name);
  return folder / name;
}

void Viewer::open(const std::vector<std::filesystem::path>& files) {
  workspace->open(files);
  settle();
}

void Viewer::settle() const {
  ASSERT_TRUE(QTest::qWaitFor([this] { return workspace->is_settled(); }, 120'000));
  QApplication::processEvents();
}

std::string Viewer::details() const {
  return part<QTextEdit>("details").toPlainText().toStdString();
}

std::vector<std::string> Viewer::rows_in(const char* table_name) const {
  const QAbstractItemModel& model = *table(table_name).model();
  std::vector<std::string> rows;
  for (int row = 0; row < model.rowCount(); ++row) {
    QStringList cells;
    for (int column = 0; column < model.columnCount(); ++column) {
      cells << model.index(row, column).data().toString();
    }
    rows.push_back(cells.join(" | ").toStdString());
  }
  return rows;
}

std::string Viewer::selected_label() const {
  const std::optional<EventRef> event = state().selection().event;
  return event ? std::string(label_of(*state().active().run, *event)) : "";
}

EventRef Viewer::work(size_t position, size_t side) const {
  const Side& subject = state().sides()[side];
  return {EventKind::kWork, subject.run->steps.items[*subject.step].work[position]};
}

QPoint Viewer::centre_of(EventRef event) const {
  return lanes().box_of_event(event).value().center().toPoint();
}

QColor Viewer::colour_at(QWidget& widget, QPoint position) const {
  return widget.grab().toImage().pixelColor(position);
}

void Viewer::click(const QWidget& widget, QPoint position) const {
  QTest::mouseClick(window->windowHandle(), Qt::LeftButton, {},
                    widget.mapTo(window.get(), position));
  settle();
}

void Viewer::double_click(const QWidget& widget, QPoint position) const {
  QTest::mouseDClick(window->windowHandle(), Qt::LeftButton, {},
                     widget.mapTo(window.get(), position));
  settle();
}

void Viewer::click_row(const char* table_name, int row) const {
  const QTableView& view = table(table_name);
  click(*view.viewport(), view.visualRect(view.model()->index(row, 0)).center());
}

void Viewer::move_to(const QWidget& widget, QPoint position) const {
  QTest::mouseMove(window->windowHandle(), widget.mapTo(window.get(), position));
}

void Viewer::drag(const QWidget& widget, QPoint from, QPoint to, Qt::MouseButton button) const {
  QTest::mousePress(window->windowHandle(), button, {}, widget.mapTo(window.get(), from));
  move_to(widget, (from + to) / 2);
  move_to(widget, to);
  QTest::mouseRelease(window->windowHandle(), button, {}, widget.mapTo(window.get(), to));
  settle();
}

// QtTest has no wheel before Qt 6.8.
void Viewer::turn_wheel(const QWidget& widget, QPoint position, int notches) const {
  QWheelEvent wheel(widget.mapTo(window.get(), position), widget.mapToGlobal(position), {},
                    {0, notches * QWheelEvent::DefaultDeltasPerStep}, {}, {}, Qt::NoScrollPhase,
                    false);
  QApplication::sendEvent(window->windowHandle(), &wheel);
}

void Viewer::press(Qt::Key key, Qt::KeyboardModifiers modifiers) const {
  QTest::keyClick(window->windowHandle(), key, modifiers);
  settle();
}

void Viewer::type(std::string_view text) const {
  for (const char letter : text) QTest::keyClick(window->windowHandle(), letter);
}

std::string Viewer::tooltip(const QWidget& widget, QPoint position) const {
  QHelpEvent help(QEvent::ToolTip, position, widget.mapToGlobal(position));
  QApplication::sendEvent(const_cast<QWidget*>(&widget), &help);
  QTextDocument shown;
  shown.setHtml(QToolTip::text());
  QToolTip::hideText();
  return shown.toPlainText().toStdString();
}

}  // namespace stepscope::gui
