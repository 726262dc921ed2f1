#pragma once

#include <gtest/gtest.h>

#include <filesystem>

namespace stepscope::test {

std::filesystem::path source_path(const std::filesystem::path& relative);

// Within the build folder, as in "bin/stepscope".
std::filesystem::path built_path(const std::filesystem::path& relative);

// Within the public data: $STEPSCOPE_TEST_DATA, or the folder "shared" beside the checkout.
std::filesystem::path shared_path(const std::filesystem::path& relative);

}  // namespace stepscope::test

#define SKIP_WITHOUT_SHARED_DATA()                                        \
  if (!std::filesystem::exists(::stepscope::test::shared_path("traces"))) \
  GTEST_SKIP() << "no public traces at " << ::stepscope::test::shared_path("traces")
