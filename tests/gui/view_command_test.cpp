#include <gmock/gmock.h>

#include <QImage>
#include <csignal>

#include "base/files.h"
#include "base/temporary.h"
#include "gui/sample_runs.h"
#include "store/recording.h"
#include "support/cli.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

class ViewCommand : public ::testing::Test {
 protected:
  ViewCommand() { write_recording(layered_run(false), folder / "run.db"); }

  ProcessResult view(std::vector<std::string> arguments,
                     const std::string& variable = "DISPLAY") const {
    arguments.insert(arguments.begin(), "view");
    return run_stepscope(
        arguments, {{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", variable}, folder.path()});
  }

  TemporaryFolder folder;
};

TEST_F(ViewCommand, TakesAScreenshotWithoutADisplay) {
  write_recording(layered_run(true), folder / "-new.db");
  const ProcessResult result =
      view({"--screenshot", "shot.png", "--size", "900x700", "--theme", "dark", "--step", "2",
            "--group", "softmax", "--", "run.db", "-new.db"},
           "QT_SCALE_FACTOR=2");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out + result.err, "");
  const QImage shot(QString::fromStdString(folder / "shot.png"));
  ASSERT_EQ(shot.size(), QSize(1800, 1400));
  EXPECT_LT(shot.pixelColor(900, 4).lightness(), 80);
}

TEST_F(ViewCommand, SaysWhatToDoWithoutADisplay) {
  expect_refusal(view({"run.db"}), {"no display", "--screenshot"});
  expect_refusal(view({"run.db"}, "QT_QPA_PLATFORM=absent"),
                 {"cannot open a window", "--screenshot"});
}

TEST_F(ViewCommand, RefusesBadInputAndWritesNothing) {
  const std::string before = read_file(folder / "run.db");
  expect_refusal(view({"absent.db", "--screenshot", "shot.png"}), {"absent.db"});
  expect_refusal(view({"run.db", "--step", "8", "--screenshot", "shot.png"}), {"run.db", "0 to 7"});
  expect_refusal(view({"run.db", "--finding", "none", "--screenshot", "shot.png"}),
                 {"no finding 'none'"});
  expect_refusal(view({"run.db", "--size", "big", "--screenshot", "shot.png"}), {"WIDTHxHEIGHT"});
  expect_refusal(view({"run.db", "run.db", "run.db"}), {"compares two"});
  expect_refusal(view({"run.db", "--screenshot", "./run.db"}), {"must not replace"});
  expect_refusal(view({"run.db", "--screenshot", "absent/shot.png"}), {"absent/shot.png"});
  EXPECT_FALSE(std::filesystem::exists(folder / "shot.png"));
  EXPECT_EQ(read_file(folder / "run.db"), before);
}

TEST_F(ViewCommand, FindsTheViewerAndStartsItWithNoSignalBlocked) {
  std::filesystem::copy_file(built_path("bin/stepscope"), folder / "stepscope");
  expect_refusal(run_process({folder / "stepscope", "view"}, {{"PATH=" + folder.path().string()}}),
                 {"stepscope-view", "Qt 6"});

  write_file(folder / "stepscope-view", "#!/bin/sh\nkill -TERM $$\n");
  std::filesystem::permissions(folder / "stepscope-view", std::filesystem::perms::owner_all);
  EXPECT_EQ(run_process({"env", "--block-signal=TERM", folder / "stepscope", "view"}).status,
            128 + SIGTERM);
}

}  // namespace
}  // namespace stepscope::test
