#include "history/tracked_history.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/sqlite.h"
#include "store/recording.h"
#include "support/trace_builder.h"

namespace stepscope::test {

ProcessResult TrackedHistory::stepscope(Words words, Words environment) const {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (name != "PATH" && !name.starts_with("LD_") && !name.ends_with("SAN_OPTIONS")) {
      environment.insert(environment.begin(), name);
    }
  }
  environment.push_back("GIT_CEILING_DIRECTORIES=" + folder.path().parent_path().string());
  return run_stepscope(std::move(words), {environment, folder.path()});
}

ProcessResult TrackedHistory::track(const std::string& command, Words words,
                                    Words environment) const {
  words.insert(words.begin(), {"track", command, history});
  return stepscope(std::move(words), std::move(environment));
}

std::string TrackedHistory::record(const StagedJob& job) {
  TraceBuilder program;
  for (int step = 0; step < job.steps; ++step) {
    program.push("step");
    program.host_work(job.host_work_ns);
    program.kernel("sm90_xmma_gemm", 4 * kMillisecond);
    KernelConfig softmax{.grid = {1024, 1, 1}, .block = {256, 1, 1}};
    softmax.registers = job.softmax_registers;
    program.kernel(job.softmax_name, job.softmax_ns, softmax);
    program.kernel("layer_norm", kMillisecond);
    program.sync();
    program.pop();
  }
  if (!job.gpu.empty()) program.trace.devices.front().name = job.gpu;
  std::string file = folder / fmt::format("run{}.db", recordings_++);
  write_recording(program.finish(), file);
  return file;
}

void TrackedHistory::add(StagedJob job, int commits, const Words& flags) {
  const int64_t level_ns = job.softmax_ns;
  for (const int end = commits_ + commits; commits_ < end; ++commits_) {
    job.softmax_ns = level_ns + (commits_ * 7 % 11 - 5) * 400 + commits_;
    Words words{record(job),
                "--name",
                "bert",
                "--commit",
                fmt::format("c{}", commits_),
                "--time",
                std::to_string(1'700'000'000 + commits_ * 3600)};
    words.insert(words.end(), flags.begin(), flags.end());
    const ProcessResult result = track("add", words, {"BRANCH_NAME=main"});
    ASSERT_EQ(result.status, 0) << result.err;
  }
}

ProcessResult TrackedHistory::import(const std::string& csv, const Words& flags) const {
  write_file(folder / "results.csv", csv);
  Words words{"results.csv", "--name", "bert"};
  words.insert(words.end(), flags.begin(), flags.end());
  return track("import", words);
}

Json TrackedHistory::changes(Words flags) const {
  flags.emplace_back("--json");
  const ProcessResult result = track("changes", std::move(flags));
  EXPECT_EQ(result.status, 0) << result.err;
  return parse_json(result.out, "stdout");
}

std::vector<std::string> TrackedHistory::query(const std::string& sql) const {
  const Database database(history, Database::Mode::kReadOnly);
  std::vector<std::string> texts;
  for (Statement row = database.prepare(sql); row.next_row();) texts.emplace_back(row.text(0));
  return texts;
}

}  // namespace stepscope::test
