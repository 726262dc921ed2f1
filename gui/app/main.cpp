#include <fmt/format.h>

#include <QApplication>
#include <cstdio>
#include <cstdlib>

#include "app/opening.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/temporary.h"
#include "base/version.h"

namespace stepscope::gui {
namespace {

constexpr int kViewerUnusable = 2;
constexpr const char* kWithoutDisplay =
    "Run it on a desktop or through 'ssh -X', copy the run to a machine that has one, or add "
    "--screenshot FILE.png. 'stepscope report' needs no display.";

void complain(std::string_view message) {
  fmt::print(stderr, "stepscope: {}\n", terminal_text(message));
}

// Qt aborts if it cannot reach the display, with advice to reinstall the program.
void explain_failed_start(QtMsgType type, const QMessageLogContext& /*context*/,
                          const QString& text) {
  static QString first_warning;
  if (first_warning.isEmpty() && type != QtDebugMsg)
    first_warning = text.section('\n', 0, 0).trimmed();
  if (type != QtFatalMsg) return;
  complain(
      fmt::format("cannot open a window ({}). {}", first_warning.toStdString(), kWithoutDisplay));
  std::_Exit(kViewerUnusable);
}

void choose_platform(const Options& options) {
  if (!options.screenshot.empty()) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
  } else if (qEnvironmentVariableIsEmpty("DISPLAY") &&
             qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
             qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    throw Error(std::string("there is no display. ") + kWithoutDisplay);
  }
}

int take_screenshot(MainWindow& window, const Options& options) {
  QObject::connect(&window.workspace(), &Workspace::failed, &window, [](const QString& message) {
    complain(message.toStdString());
    QApplication::exit(kViewerUnusable);
  });
  open_as_asked(window, options, [] { QApplication::exit(); });
  const int status = QApplication::exec();
  if (status != 0) return status;
  // One layout asks for the next: the docks', then the tables' within them.
  for (int round = 0; round < 3; ++round) QApplication::processEvents();
  write_png(window.grab().toImage(), options.screenshot);
  return status;
}

int run_viewer(const Options& options, char** argv) {
  choose_platform(options);
  remove_temporaries_on_signal();
  qInstallMessageHandler(explain_failed_start);
  int only_the_name = 1;
  const QApplication application(only_the_name, argv);
  if (options.screenshot.empty()) qInstallMessageHandler(nullptr);

  // A screenshot looks the same whoever takes it.
  Preferences preferences(options.screenshot.empty() ? Preferences::usual_file() : QString());
  apply_theme(options.theme.value_or(preferences.theme()));
  Workspace workspace(options.steps);
  MainWindow window(workspace, preferences);
  if (options.size) window.resize(*options.size);
  window.show();
  if (!options.screenshot.empty()) return take_screenshot(window, options);
  open_as_asked(window, options, [] {});
  return QApplication::exec();
}

}  // namespace
}  // namespace stepscope::gui

int main(int argc, char** argv) {
  using namespace stepscope::gui;
  try {
    const Options options = parse_options(argc, argv);
    if (options.version) {
      fmt::print("stepscope-view {}\n", stepscope::version());
    } else if (options.help) {
      fmt::print(
          "usage: stepscope-view [OPTIONS] [RUN [RUN]]\n"
          "It takes the options of 'stepscope view': see 'stepscope view --help'.\n");
    } else {
      return run_viewer(options, argv);
    }
    return 0;
  } catch (const std::exception& failure) {
    complain(failure.what());
    return kViewerUnusable;
  }
}
