#include "job_fixture.h"

namespace stepscope::test {
namespace {

INSTANTIATE_TEST_SUITE_P(FakeDriver, TracingTest,
                         testing::Values(Platform{"scenario_driver", /*is_fake=*/true}));

}  // namespace
}  // namespace stepscope::test
