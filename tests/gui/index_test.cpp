#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "gui/sample_runs.h"
#include "index/lane_layout.h"
#include "index/matches.h"
#include "index/pairing.h"
#include "index/viewport.h"

namespace stepscope::gui {
namespace {

using ::testing::ElementsAre;

int64_t random_up_to(std::mt19937_64& random, int64_t most) {
  return static_cast<int64_t>(random() % static_cast<uint64_t>(most + 1));
}

// Instants, bursts, long events and long gaps, on both sides of time 0.
std::vector<TimeSpan> random_spans(std::mt19937_64& random, size_t count, bool overlapping) {
  const auto length = [&] { return random_up_to(random, random() % 50 == 0 ? 20'000 : 12); };
  std::vector<TimeSpan> spans;
  for (int64_t now_ns = -50'000; spans.size() < count;) {
    now_ns += length();
    spans.push_back({now_ns, now_ns + length()});
    if (!overlapping) now_ns = spans.back().end_ns;
  }
  return spans;
}

TimeSpan random_window(std::mt19937_64& random, const std::vector<TimeSpan>& spans) {
  const int64_t start_ns = -60'000 + random_up_to(random, spans.back().end_ns + 70'000);
  return {start_ns, start_ns + 1 + random_up_to(random, int64_t{1} << random_up_to(random, 21))};
}

std::vector<Track> rows_of(const std::vector<TimeSpan>& spans) {
  RowPacker packer{SpanColumn(spans)};
  for (Index index = 0; index < spans.size(); ++index) packer.add(index);
  return packer.finish();
}

void expect_bars_match(const std::vector<TimeSpan>& spans, const std::vector<Bar>& bars,
                       int64_t cell_ns) {
  size_t first = 0;
  for (const Bar& bar : bars) {
    ASSERT_LE(first + bar.count, spans.size());
    const auto begin = spans.begin() + first;
    const auto end = begin + bar.count;
    const auto longest = std::ranges::max_element(begin, end, {}, &TimeSpan::duration_ns);
    ASSERT_EQ(bar.span.start_ns, begin->start_ns);
    ASSERT_EQ(bar.span.end_ns, (end - 1)->end_ns);
    ASSERT_EQ(bar.longest, longest - spans.begin());
    ASSERT_EQ(bar.longest_ns, longest->duration_ns());
    ASSERT_EQ(bar.busy_ns, std::accumulate(begin, end, int64_t{0}, [](int64_t sum, TimeSpan span) {
                return sum + span.duration_ns();
              }));
    ASSERT_TRUE(bar.count == 1 ||
                (bar.longest_ns <= cell_ns && bar.span.duration_ns() <= 2 * cell_ns));
    first += bar.count;
  }
}

TEST(Track, BarsMatchBruteForce) {
  std::mt19937_64 random(1);
  for (const size_t count : {1, 15, 16, 17, 256, 4001}) {
    const std::vector<TimeSpan> spans = random_spans(random, count, false);
    const Track track = rows_of(spans).front();
    for (int trial = 0; trial < 40; ++trial) {
      const int64_t cell_ns = 1 + random_up_to(random, int64_t{1} << random_up_to(random, 18));
      const std::vector<Bar> all = track.bars(joined(spans.front(), spans.back()), cell_ns);
      ASSERT_EQ(std::accumulate(all.begin(), all.end(), size_t{0},
                                [](size_t sum, const Bar& bar) { return sum + bar.count; }),
                count);
      ASSERT_NO_FATAL_FAILURE(expect_bars_match(spans, all, cell_ns));

      // A window gives just those of the same bars that touch it, so panning changes no fold.
      const TimeSpan window = random_window(random, spans);
      std::vector<std::pair<Index, Index>> expected;
      std::vector<std::pair<Index, Index>> found;
      for (const Bar& bar : all) {
        if (bar.span.end_ns >= window.start_ns && bar.span.start_ns <= window.end_ns) {
          expected.emplace_back(bar.longest, bar.count);
        }
      }
      for (const Bar& bar : track.bars(window, cell_ns)) found.emplace_back(bar.longest, bar.count);
      ASSERT_EQ(found, expected);
      ASSERT_LE(std::ssize(found), 2 * (window.duration_ns() / cell_ns + 4));
    }
  }
}

TEST(Track, PicksWhatIsUnderThePointer) {
  const std::vector<TimeSpan> spans{
      {0, 1000}, {1000, 1001}, {1003, 1006}, {1010, 2000}, {5000, 5000}};
  const Track track = rows_of(spans).front();
  EXPECT_EQ(track.pick(999, 10), 0);
  EXPECT_EQ(track.pick(1001, 10), 2);
  EXPECT_EQ(track.pick(2005, 10), 3);
  EXPECT_EQ(track.pick(3000, 10), std::nullopt);
  EXPECT_EQ(track.pick(4995, 10), 4);
}

TEST(Track, OneLongEventStandsOutEvenWithinAPixel) {
  std::vector<TimeSpan> spans;
  for (int64_t now_ns = 0; spans.size() < 100'000; now_ns = spans.back().end_ns + 5) {
    spans.push_back({now_ns, now_ns + (spans.size() == 61'234 ? 900 : 10)});
  }
  std::vector<Bar> bars = rows_of(spans).front().bars({0, spans.back().end_ns}, 5000);
  mark_standouts(bars);
  std::erase_if(bars, [](const Bar& bar) { return !bar.stands_out; });
  ASSERT_EQ(bars.size(), 1);
  EXPECT_EQ(bars[0].longest, 61'234);
  EXPECT_GT(bars[0].count, 100);
}

TEST(RowPacker, NestedEventsGetTheRowOfTheirDepth) {
  const std::vector<TimeSpan> spans{{0, 100}, {0, 40}, {10, 20}, {40, 100}, {100, 120}};
  const std::vector<Track> rows = rows_of(spans);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_THAT(rows[0].events(), ElementsAre(0, 4));
  EXPECT_THAT(rows[1].events(), ElementsAre(1, 3));
}

TEST(RowPacker, KeepsEveryEventApartHoweverManyOverlap) {
  std::vector<TimeSpan> spans;
  spans.reserve(2000);
  for (int64_t start_ns = 0; start_ns < 2000; ++start_ns)
    spans.push_back({start_ns, start_ns + 300});
  const std::vector<Track> rows = rows_of(spans);
  size_t packed = 0;
  for (const Track& row : rows) {
    packed += row.size();
    for (size_t at = 1; at < row.size(); ++at)
      ASSERT_LE(row.span_at(at - 1).end_ns, row.span_at(at).start_ns);
  }
  EXPECT_EQ(rows.size(), 300);
  EXPECT_EQ(packed, spans.size());
}

TEST(BusyIndex, MatchesBruteForceOnOverlappingWork) {
  std::mt19937_64 random(2);
  const std::vector<TimeSpan> spans = random_spans(random, 700, true);
  BusyIndex busy{SpanColumn(spans)};
  for (Index index = 0; index < spans.size(); ++index) busy.append(index);
  for (int trial = 0; trial < 300; ++trial) {
    const TimeSpan window = random_window(random, spans);
    int64_t covered_ns = 0;
    int64_t reach_ns = window.start_ns;
    for (const TimeSpan span : spans) {
      covered_ns += overlap_ns(span, TimeSpan{reach_ns, window.end_ns});
      reach_ns = std::max(reach_ns, span.end_ns);
    }
    ASSERT_DOUBLE_EQ(busy.share_of(window), 1.0 * covered_ns / window.duration_ns());
  }
}

TEST(DepthIndex, MatchesBruteForce) {
  std::mt19937_64 random(3);
  for (const size_t count : {1, 16, 256, 5000}) {
    const std::vector<TimeSpan> spans = random_spans(random, count, false);
    std::vector<QueueDepth> changes;
    changes.reserve(count);
    for (const TimeSpan span : spans)
      changes.push_back({span.start_ns, random_up_to(random, 100'000)});
    const DepthIndex depth(changes);
    for (int trial = 0; trial < 200; ++trial) {
      const TimeSpan window = random_window(random, spans);
      int64_t peak = 0;
      for (const QueueDepth& change : changes) {
        if (change.time_ns <= window.start_ns) peak = 0;
        if (change.time_ns < window.end_ns) peak = std::max(peak, change.depth);
      }
      ASSERT_EQ(depth.peak_in(window), peak);
    }
  }
  EXPECT_EQ(DepthIndex({}).peak_in({0, 10}), 0);
}

TEST(Viewport, ResolvesNanosecondsOnAClockThatCountsFrom1970) {
  constexpr int64_t kOriginNs = 1'750'000'000'000'000'001;
  const TimeScale scale({0, 100}, kOriginNs, 50, 1000);
  EXPECT_DOUBLE_EQ(scale.x_of(kOriginNs + 7), 120);
  EXPECT_EQ(scale.time_at(120), kOriginNs + 7);
}

TEST(Viewport, TicksHaveJustTheDigitsThatTellThemApart) {
  const auto labels = [](Viewport viewport) {
    std::vector<std::string> texts;
    for (const Tick& tick : ticks_of(viewport, 4)) texts.push_back(tick.label);
    return texts;
  };
  EXPECT_THAT(labels({-2.2e6, 3e6}), ElementsAre("−2 ms", "0", "2 ms"));
  EXPECT_THAT(labels({1'203'000'010, 1'203'001'400}), ElementsAre("1.2030005 s", "1.2030010 s"));
}

std::vector<std::string> titles_of(const std::vector<Lane>& lanes) {
  std::vector<std::string> titles;
  titles.reserve(lanes.size());
  for (const Lane& lane : lanes) titles.push_back(lane.title);
  return titles;
}

TEST(Lanes, GoByProcessThenThreadDeviceAndStream) {
  test::TraceBuilder builder;
  builder.tid = 101;
  builder.push("load batch");
  builder.pop();
  builder.tid = 100;
  builder.kernel("all_reduce", 1000);
  builder.stream_id = 9;
  builder.kernel("brief", 10);
  builder.kernel("brief", 10);
  builder.pid = builder.tid = 50;
  builder.push("no GPU here");
  builder.pop();
  const Trace trace = builder.finish();
  const std::vector<Lane> lanes = build_lanes(trace);
  EXPECT_THAT(titles_of(lanes),
              ElementsAre("Process 100", "Thread 100", "API calls", "GPU 0 · Made-up H100",
                          "Queue depth", "GPU busy", "Stream 9", "Stream 7", "Thread 101", "Ranges",
                          "Process 50", "Thread 50", "Ranges"));

  LaneLayout layout(lanes, 14);
  layout.toggle(0);
  layout.toggle(3);
  EXPECT_EQ(layout.placed().size(), 4);
  layout.reveal({6, 0});
  EXPECT_EQ(layout.placed().size(), lanes.size());
}

TEST(Lanes, RangesFoldUntilTheStreamIsInView) {
  test::TraceBuilder builder;
  for (int depth = 0; depth < 8; ++depth) builder.push("range " + std::to_string(depth));
  builder.kernel("gemm", 1000);
  for (int depth = 0; depth < 8; ++depth) builder.pop();
  const Trace trace = builder.finish();
  const std::vector<Lane> lanes = build_lanes(trace);
  LaneLayout layout(lanes, 14);
  const int whole = layout.height();
  const PlacedLane ranges = layout.placed()[2];

  EXPECT_EQ(layout.squeeze(100, EventKind::kWork, whole - 3 * ranges.row_height), 0);
  EXPECT_EQ(layout.placed()[2].rows, 5);
  EXPECT_EQ(layout.squeeze(100, EventKind::kWork, 50), whole - 6 * ranges.row_height - 50);
  EXPECT_EQ(layout.squeeze(100, EventKind::kWork, whole), 0);
  EXPECT_EQ(layout.placed()[2].rows, 8);
}

TEST(Matches, StepInBothDirectionsAndWrapAround) {
  const gui::Run run("run.db", test::layered_run(false), {});
  const Matches products = Matches::of_search(run, "BF16 xmma");
  EXPECT_EQ(products.size(), 32);
  EXPECT_EQ(products.first_from(2), 9);  // After the copy, each layer has 8 kernels.
  EXPECT_EQ(products.last_before(9), 1);
  EXPECT_EQ(products.first_from(*products.last_before(1) + 1), 1);
  EXPECT_EQ(Matches::of_search(run, "absent").first_from(5), std::nullopt);
}

TEST(Pairing, SevenKernelsFunnelIntoEqualSharesOfOne) {
  const gui::Run base("base.db", test::layered_run(false), {});
  const gui::Run fused("fused.db", test::layered_run(true), {});
  const Pairing pairing({base, 3}, {fused, 4});
  const Ribbon& ribbon = pairing.packed.ribbons[1];
  ASSERT_EQ(ribbon.strands.size(), 7);
  int64_t next_ns = ribbon.hull[1]->start_ns;
  for (const Strand& strand : ribbon.strands) {
    EXPECT_EQ(strand.ends[0].duration_ns(), 40'000);
    EXPECT_EQ(strand.ends[1].start_ns, next_ns);
    EXPECT_NEAR(strand.ends[1].duration_ns(), 60'000 / 7.0, 1);
    next_ns = strand.ends[1].end_ns;
  }
  EXPECT_EQ(next_ns, ribbon.hull[1]->end_ns);
  EXPECT_EQ(pairing.packed.bounds[0].duration_ns(), 4 * 680'000 + 100'000);
  EXPECT_EQ(pairing.packed.bounds[1].duration_ns(), 4 * 460'000 + 100'000);
}

}  // namespace
}  // namespace stepscope::gui
