#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "base/error.h"
#include "base/files.h"
#include "base/temporary.h"
#include "runtime_shim/inputs/token_file.h"
#include "support/cli.h"
#include "training_runs.h"

namespace stepscope::runtime {
namespace {

using test::expect_refusal;
using testing::HasSubstr;

std::string input_file(const std::string& name) {
  return test::source_path("tests/runtime/inputs") / name;
}

Json train_on_cpu(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--backend", "cpu", "--json"});
  const ProcessResult result = run_train(arguments);
  EXPECT_EQ(result.status, 0) << result.err;
  return parse_json(result.out, "stdout");
}

TEST(TrainCommand, TinyLearnsOnTheCpu) {
  const Json steps = train_on_cpu({"--steps", "10"}).at("steps");
  ASSERT_EQ(steps.size(), 10);
  EXPECT_NEAR(steps.front().at("loss"), std::log(kVocabulary), 0.2);
  EXPECT_LT(steps.back().at("loss"), 8);
  EXPECT_GT(steps.back().at("duration_ns"), 0);
}

TEST(TrainCommand, PrintsLossAndTimeOfEachStep) {
  const ProcessResult result =
      run_train({"--backend", "cpu", "--batch", "1", "--seq", "1", "--steps", "2"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("batch 1, sequence 1, cpu backend"));
  EXPECT_THAT(result.out, testing::ContainsRegex("\n +2 +[0-9]+\\.[0-9]{4} +[0-9.]+ m?s\nLoss "));
}

TEST(TrainCommand, GpuBackendsExplainThatThereIsNoGpu) {
  for (const char* backend : {"unfused", "fused", "graph"}) {
    expect_refusal(run_train({"--backend", backend}, {.environment = {"CUDA_VISIBLE_DEVICES="}}),
                   {backend, "needs an NVIDIA GPU", "--backend cpu"});
  }
}

TEST(TrainCommand, RefusesBadUsage) {
  expect_refusal(run_train({"--backend", "tpu"}), {"--backend", "unfused"});
  expect_refusal(run_train({"--seq", "513"}), {"--seq", "512"});
  expect_refusal(run_train({"--steps", "0"}), {"--steps"});
  expect_refusal(run_train({"--dropout", "nan"}), {"--dropout", "below 1"});
  expect_refusal(run_train({"--batch", "129", "--seq", "512"}), {"at most 65,536 tokens"});
  expect_refusal(run_train({"--backend", "cpu", "--fault", "run-ahead"}), {"only the fused"});
}

TEST(TrainCommand, TakesTheSequenceLengthFromItsInputs) {
  const Json run =
      train_on_cpu({"--inputs", input_file("named.npz"), "--batch", "2", "--steps", "2"});
  EXPECT_EQ(run.at("sequence"), 4);
  EXPECT_GT(run.at("steps").back().at("loss"), 0);
  expect_refusal(run_train({"--inputs", input_file("named.npz"), "--seq", "8"}),
                 {"named.npz", "4 tokens", "--seq is 8"});
}

TEST(TrainCommand, RefusesBadInputsByNameAndCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"no_ids.npz", "no array named input_ids, only: attention_mask, words"},
      {"float_ids.npy", "input_ids holds float32, not integers"},
      {"text.npy", "holds '<U5' values"},
      {"three_axes.npy", "shape (1, 3, 4)"},
      {"no_rows.npy", "shape (0, 4)"},
      {"too_long.npy", "513 tokens"},
      {"short_mask.npy", "attention_mask has the shape (2, 4), but input_ids has (3, 4)"},
      {"id_too_large.npy", "input_ids[0, 2] is 30522"},
      {"id_negative.npy", "input_ids[1, 3] is -1"},
      {"mask_of_two.npy", "attention_mask[0, 0] is 2"},
      {"four_arrays.npy", "more than the three arrays"},
      {"make.py", "not a NumPy"},
      {"missing.npy", "No such file"}};
  for (const auto& [name, cause] : cases)
    expect_refusal(run_train({"--inputs", input_file(name)}), {name, cause});
}

// As "word/type/attended" for each token.
std::string tokens_in(const std::string& file) {
  std::string text;
  for (const std::vector<Token>& sequence : read_token_file(file)) {
    for (const Token& token : sequence)
      text += fmt::format("{}/{}/{:d} ", token.word, token.type, token.attended);
    text.back() = '\n';
  }
  return text;
}

TEST(TokenFile, EveryWayOfSavingGivesTheSameTokens) {
  for (const char* name : {"named.npz", "unnamed.npz", "consecutive.npy", "unusual.npy"}) {
    EXPECT_EQ(tokens_in(input_file(name)),
              "101/0/1 7592/0/1 30521/1/1 102/1/1\n"
              "101/0/1 2088/1/1 102/1/1 0/0/0\n"
              "101/0/1 5/0/1 6/0/0 7/0/0\n")
        << name;
  }
}

TEST(TokenFile, WithoutAMaskPaddingIsMasked) {
  EXPECT_EQ(tokens_in(input_file("one_sequence.npy")), "101/0/1 2088/0/1 102/0/1 0/0/0\n");
}

TEST(TokenFile, ACutOrChangedByteGivesAnErrorOrValidTokens) {
  const TemporaryFolder folder;
  const std::string damaged = folder / "damaged";
  const auto expect_error_or_valid = [&](std::string_view bytes) {
    std::filesystem::remove(damaged);  // Truncating a file makes ext4 flush it.
    std::ofstream(damaged, std::ios::binary) << bytes;
    try {
      for (const std::vector<Token>& sequence : read_token_file(damaged)) {
        for (const Token& token : sequence)
          EXPECT_LT(static_cast<unsigned>(token.word), kVocabulary);
      }
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::StartsWith(damaged + ": "));
    }
  };
  for (const char* name : {"unnamed.npz", "consecutive.npy"}) {
    const std::string whole = read_file(input_file(name));
    for (size_t position = 0; position < whole.size(); ++position) {
      expect_error_or_valid(whole.substr(0, position));
      for (const char replacement : {'9', '\'', '\xff'}) {
        std::string changed = whole;
        changed[position] = replacement;
        expect_error_or_valid(changed);
      }
    }
  }
}

}  // namespace
}  // namespace stepscope::runtime
