#include "bisect/slower_lines.h"

#include <gtest/gtest.h>

namespace stepscope {
namespace {

using MsByLine = std::map<int32_t, double>;

int32_t line_blamed(const Sides<MsByLine>& times) {
  Sides<CodeTotals> code;
  for (const Which side : kBothSides) {
    for (const auto& [line, ms] : times[side])
      code[side].host_lines.push_back({{"job.py", line, "step"}, ms * 1e6});
  }
  return slower_lines(code, /*of_host=*/true, 1).at(0).line.line;
}

TEST(SlowerLines, ANewLineIsBlamedThoughALongerOneVaried) {
  EXPECT_EQ(line_blamed({{{117, 9}, {118, 40}}, {{117, 9.4}, {118, 37}, {120, 8}}}), 120);
}

TEST(SlowerLines, ALineThatMovedIsSetAgainstItself) {
  EXPECT_EQ(line_blamed({{{10, 40}, {11, 2}}, {{14, 41}, {15, 9}}}), 15);
  EXPECT_EQ(line_blamed({{{10, 1}, {11, 40}, {12, 2}}, {{10, 40}, {11, 9}}}), 11);
}

}  // namespace
}  // namespace stepscope
