#include "widgets/watch_strip.h"

#include "gui/viewer_fixture.h"
#include "store/recording.h"
#include "watch/folder/gpu_file.h"
#include "watch/watch_report.h"
#include "widgets/theme.h"

namespace stepscope::gui {
namespace {

TEST_F(Viewer, PlotsAWatchedJobAndOpensItsCaptures) {
  const std::filesystem::path own = folder / "job/one";
  prepare_watch_folder(own.parent_path(), -1, false);
  std::filesystem::create_directory(own);
  write_recording(test::layered_run(true), own / "healthy.db");
  write_recording(test::layered_run(false), own / "slow.db");
  write_status(own / kStatusFileName,
               {.state = "exited",
                .steps = 400,
                .captures = {{"healthy.db", "healthy", 40}, {"slow.db", "slow", 270}}});
  StepFileWriter steps(own / kStepFileName);
  for (int step = 0; step < 400; ++step) steps.add({1 + step, step < 200 ? 2'000'000 : 3'000'000});
  steps.flush();

  open({own.parent_path()});
  auto& strip = part<WatchStrip>("watch strip");
  const QColor line = theme_of(strip.palette()).accent;
  const auto colour_for = [&](double step, double ns) {
    return colour_at(strip, (strip.point_of(step, ns) - QPointF(0.5, 0.5)).toPoint());
  };
  EXPECT_EQ(colour_for(100, 2e6), line);
  EXPECT_NE(colour_for(300, 2e6), line);
  EXPECT_EQ(colour_for(300, 3e6), line);
  EXPECT_TRUE(state().is_comparing());

  click(strip, strip.point_of(50, 0).toPoint());
  settle();
  ASSERT_EQ(state().sides().size(), 1);
  EXPECT_EQ(state().active().run->file, own / "healthy.db");
  EXPECT_TRUE(strip.isVisible());
  open({own / "slow.db"});
  EXPECT_FALSE(strip.isVisible());
}

TEST_F(Viewer, DrawsTheGpuOfAWatchedJobUnderItsSteps) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const std::filesystem::path own = folder / "job/one";
  prepare_watch_folder(own.parent_path(), -1, false);
  std::filesystem::create_directory(own);
  write_status(own / kStatusFileName, {.state = "exited", .steps = 200});
  // The second GPU's clock halves after half of the steps, which is a third of the time.
  StepFileWriter steps(own / kStepFileName);
  for (int64_t step = 0, end_ns = kSecondNs; step < 200; ++step) {
    const int64_t step_ns = step < 100 ? kSecondNs : 2 * kSecondNs;
    steps.add({end_ns += step_ns, step_ns});
  }
  steps.flush();
  GpuFileWriter gpus(own / kGpuFileName);
  for (int64_t second = 1; second <= 300; ++second) {
    gpus.add({{second * kSecondNs, (second + 1) * kSecondNs, 0, 0, 2000}});
    gpus.add({{second * kSecondNs, (second + 1) * kSecondNs, 0, 1, second <= 100 ? 2000 : 1000, 0,
               second <= 100 ? 0 : 0x20}});
  }
  gpus.flush();

  open({own.parent_path()});
  auto& strip = part<WatchStrip>("watch strip");
  const auto fills_clock_lane = [&](double step) {
    const QPoint near_top(strip.point_of(step, 0).toPoint().x(), strip.lane_box(0).top() + 3);
    return colour_at(strip, near_top) != theme_of(strip.palette()).canvas;
  };
  EXPECT_TRUE(fills_clock_lane(95));
  EXPECT_FALSE(fills_clock_lane(105));
}

}  // namespace
}  // namespace stepscope::gui
