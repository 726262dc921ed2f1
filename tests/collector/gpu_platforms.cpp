#include "job_fixture.h"

namespace stepscope::test {
namespace {

INSTANTIATE_TEST_SUITE_P(RuntimeApi, TracingTest, testing::Values(Platform{"scenario_runtime"}));
INSTANTIATE_TEST_SUITE_P(DriverApi, TracingTest, testing::Values(Platform{"scenario_driver"}));

}  // namespace
}  // namespace stepscope::test
