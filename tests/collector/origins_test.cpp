#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/files.h"
#include "job_fixture.h"
#include "model/places.h"
#include "support/paths.h"

namespace stepscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class PythonOrigins : public JobTest, public testing::WithParamInterface<const char*> {
 protected:
  void record_python(const std::string& torch_version, bool as_conda_does = false) {
    const std::map<std::string, std::string> package{
        {"version.py", fmt::format("__version__ = '{}'\n", torch_version)},
        {"nn/modules/module.py",
         "class Module:\n"
         "    def __init__(self, **modules): self.__dict__['_modules'] = modules\n"
         "    def _wrapped_call_impl(self): return self._call_impl()\n"
         "    def _call_impl(self): return (lambda: self.forward())()\n"
         "    __call__ = _wrapped_call_impl\n"},
        {"autograd/graph.py",
         "def run_backward(run_node, node, cuda, line):\n"
         "    global name\n"
         "    name = f'backward_{line}'.encode()\n"
         "    run_node(node)\n"
         "    cuda.cuLaunchKernel(name, 1, 1, 1, 1, 1, 1, 0, None, None, None)\n"
         "    __import__('time').sleep(0.2)\n"}};
    for (const auto& [name, text] : package) {
      std::filesystem::create_directories((folder / "vendored/torch" / name).parent_path());
      write_file(folder / "vendored/torch" / name, text);
    }
    shell(fmt::format(
        R"(cd vendored; mkdir torch/lib; cp '{0}' torch/lib; cp '{1}' jöb.py; {3}
           PATH=${{XDG_CACHE_HOME:-$HOME/.cache}}/stepscope-pythons/{2}/bin:$PATH
           python{2} -c 'import ctypes' 2> /dev/null || exit 77
           "$STEPSCOPE" record -o ../run.db -- python{2} jöb.py)",
        built_path(torch_version < "2.13" ? "tests/fake_cuda/libtorch_cpu.so"
                                          : "tests/fake_later_torch/libtorch_cpu.so")
            .string(),
        source_path("tests/collector/python_job.py").string(), GetParam(),
        as_conda_does ? "mv torch/lib ..; ln -s ../../lib torch; cp "
                        "\"${LD_LIBRARY_PATH%%:*}/libno_locks.so\" torch/_C.so"
                      : ":"));
  }

  Index source_of(std::string_view prefix) const {
    const auto found = std::ranges::find_if(trace.work, [&](const GpuWork& item) {
      return item.is_kernel() && trace.name_of(item).starts_with(prefix);
    });
    return found == trace.work.end() ? kNoIndex : trace.source_of(*found);
  }
};

TEST_P(PythonOrigins, EachCallHasItsLineModuleAndSizes) {
  record_python(std::string_view(GetParam()) < "3.13" ? "2.11.0+cu130" : "2.16.0+cu132");
  if (result.status == 77)
    GTEST_SKIP() << "no python" << GetParam() << "; see scripts/setup-pythons";
  ASSERT_EQ(result.status, 0) << result.err;
  load();
  EXPECT_THAT(quality_ids(), ElementsAre());
  const Places places(trace);
  std::vector<std::string> paths;
  for (const GpuWork& kernel : trace.work) {
    const std::string name(trace.name_of(kernel));
    const std::string line = name.substr(name.rfind('_') + 1);
    // The frame of the job's own launch() is the innermost, except in the backward pass.
    Index frame = places.of(kernel).line;
    ASSERT_NE(frame, kNoIndex) << name;
    if (!name.starts_with("backward")) frame = trace.frames[frame].caller;
    EXPECT_EQ(places.short_line(frame), (name.starts_with("made") ? line : "jöb") + ".py:" + line)
        << name;
    if (name.starts_with("linear")) paths.push_back(places.module_path(places.of(kernel).module));
  }
  EXPECT_EQ(kernel_count(), 313);
  EXPECT_THAT(paths,
              ElementsAre("layers.0.query", "layers.0.key", "layers.1.query", "layers.1.key"));
  EXPECT_EQ(trace.strings[trace.frames[places.of(source_of("linear")).module].module_class],
            "Linear");
  EXPECT_EQ(places.of(source_of("backward")).phase, Phase::kBackward);

  const MatrixProduct product = trace.sources[source_of("gemm")].product;
  EXPECT_EQ(product, (MatrixProduct{{128, 30522, 1024}, 1, trace.strings.intern("bf16"), 1}));
  EXPECT_EQ(trace.sources[source_of("reduce")].product.is_first_launch, 0);

  const Dependency& wait = trace.dependencies.at(0);
  EXPECT_EQ(std::pair(wait.waiting_stream_id, wait.awaited_stream_id),
            (std::pair<int64_t, int64_t>(9, 7)));
  ASSERT_EQ(trace.allocations.size(), 2);
  EXPECT_EQ(trace.allocations[0].total_bytes, 4096);
  EXPECT_EQ(trace.allocations[1].total_bytes, 0);

  EXPECT_THAT(range_names(), Contains("Python GC"));
  const std::string job = read_file(source_path("tests/collector/python_job.py"));
  const auto pause_line = 1 + std::count(job.data(), job.data() + job.find("# pause"), '\n');
  EXPECT_TRUE(std::ranges::any_of(trace.samples, [&](const HostSample& sample) {
    return trace.frames[trace.sources[sample.source].frame].line == pause_line;
  }));
}

INSTANTIATE_TEST_SUITE_P(Versions, PythonOrigins,
                         testing::Values("3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"));

class CondaPackages : public PythonOrigins {};

TEST_P(CondaPackages, HaveBackwardLinesToo) {
  record_python("2.10.0", /*as_conda_does=*/true);
  if (result.status == 77)
    GTEST_SKIP() << "no python" << GetParam() << "; see scripts/setup-pythons";
  ASSERT_EQ(result.status, 0) << result.err;
  const Places places(load());
  EXPECT_THAT(quality_ids(), ElementsAre());
  EXPECT_EQ(places.of(source_of("backward")).phase, Phase::kBackward);
}

INSTANTIATE_TEST_SUITE_P(Versions, CondaPackages, testing::Values("3.12"));

class UnknownVersions : public PythonOrigins {};

TEST_P(UnknownVersions, GetANoteAndNoGuess) {
  record_python("2.17.0");
  if (result.status == 77)
    GTEST_SKIP() << "no python" << GetParam() << "; see scripts/setup-pythons";
  ASSERT_EQ(result.status, 0) << result.err;
  load();
  EXPECT_THAT(quality_ids(), ElementsAre("no-python-stacks", "no-backward-lines"));
  EXPECT_EQ(trace.frames.size(), 0);
  EXPECT_EQ(kernel_count(), 313);
}

INSTANTIATE_TEST_SUITE_P(Versions, UnknownVersions, testing::Values("3.9"));

class NativeOrigins : public JobTest {};

TEST_F(NativeOrigins, ALaunchHasItsFunctionFileAndLine) {
  record("start launch:3 capture:2 replay sync");
  const Places places(load());
  ASSERT_EQ(kernel_count(), 5);
  for (const GpuWork& kernel : trace.work) {
    const Frame& frame = trace.frames[places.of(kernel).line];
    EXPECT_THAT(std::string(trace.strings[frame.function]), HasSubstr("launch_empty"));
    const std::string text = read_file(trace.strings[frame.file]);
    EXPECT_EQ(frame.line,
              1 + std::count(text.data(), text.data() + text.find("launch(empty_kernel"), '\n'));
  }
  EXPECT_EQ(trace.source_of(trace.work[1]), trace.source_of(trace.work[2]));
  EXPECT_NE(trace.source_of(trace.work[2]), trace.source_of(trace.work[3]));
}

TEST_F(NativeOrigins, CanBeSwitchedOff) {
  record("start launch:3 sync", "--no-origins");
  EXPECT_EQ(load().frames.size(), 0);
  EXPECT_EQ(kernel_count(), 3);
}

}  // namespace
}  // namespace stepscope::test
