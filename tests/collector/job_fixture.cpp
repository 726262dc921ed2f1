#include "job_fixture.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "store/recording.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

std::string scenario_path(const Platform& platform) {
  return built_path("tests/bin") / platform.program;
}

std::string collector_path() {
  return built_path("lib/libstepscope_collector.so");
}

std::vector<std::string> followed_by_words(std::vector<std::string> words,
                                           const std::string& text) {
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

}  // namespace

JobTest::JobTest(Platform chosen)
    : platform(std::move(chosen)),
      environment{"RANK",
                  "PMI_RANK",
                  "SLURM_PROCID",
                  "OMPI_COMM_WORLD_RANK",
                  "STEPSCOPE=" + built_path("bin/stepscope").string(),
                  "COLLECTOR=" + collector_path(),
                  "SCENARIO=" + scenario_path(platform)} {
  if (!platform.is_fake) return;
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  environment.push_back("LD_LIBRARY_PATH=" + built_path("tests/fake_cuda").string() +
                        (library_path != nullptr ? std::string(":") + library_path : ""));
}

void JobTest::run(const std::vector<std::string>& command) {
  result = run_process(command, {.environment = environment, .folder = folder.path()});
}

void JobTest::record(const std::string& actions, const std::string& flags) {
  auto command = followed_by_words({built_path("bin/stepscope"), "record", "-o", "run.db"}, flags);
  command.insert(command.end(), {"--", scenario_path(platform)});
  run(followed_by_words(command, actions));
}

void JobTest::preload(const std::string& actions) {
  run(followed_by_words(
      {"env", "STEPSCOPE_OUTPUT=run.db", "LD_PRELOAD=" + collector_path(), scenario_path(platform)},
      actions));
}

void JobTest::shell(const std::string& script) {
  run({"sh", "-c", script});
}

const Trace& JobTest::load(const std::string& name) {
  EXPECT_TRUE(std::filesystem::exists(folder / name)) << result.err;
  return trace = read_recording(folder / name);
}

int64_t JobTest::figure(const std::string& name) const {
  const size_t at = result.out.rfind(name + " ");
  if (at == std::string::npos)
    throw std::runtime_error("no " + name + " in " + result.out + result.err);
  return std::stoll(result.out.substr(at + name.size()));
}

int64_t JobTest::kernel_count() const {
  return std::ranges::count_if(trace.work, &GpuWork::is_kernel);
}

int64_t JobTest::kernels_within(const Range& range) const {
  return std::ranges::count_if(trace.work, [&](const GpuWork& item) {
    if (!item.is_kernel() || item.call == kNoIndex) return false;
    const int64_t launch_ns = trace.calls[item.call].start_ns;
    return launch_ns >= range.start_ns && launch_ns < range.end_ns;
  });
}

std::vector<std::string> JobTest::quality_ids() const {
  std::vector<std::string> ids;
  for (const QualityNote& note : trace.quality.notes()) {
    if (note.id != "no-gpu-work") ids.push_back(note.id);  // Kernels are counted on their own.
  }
  return ids;
}

std::vector<std::string> JobTest::range_names() const {
  std::vector<std::string> names;
  names.reserve(trace.ranges.size());
  for (const Range& range : trace.ranges) names.emplace_back(trace.strings[range.name]);
  return names;
}

std::vector<std::string> JobTest::gap_reasons() const {
  std::vector<std::string> reasons;
  reasons.reserve(trace.gaps.size());
  for (const Gap& gap : trace.gaps) reasons.emplace_back(trace.strings[gap.reason]);
  return reasons;
}

std::vector<std::string> JobTest::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

void TracingTest::SetUp() {
  if (platform.is_fake) return;
  static const bool has_gpu = run_process({scenario_path(platform), "start"}).status == 0;
  if (!has_gpu) GTEST_SKIP() << "no GPU";
}

}  // namespace stepscope::test
