#include "runtime_shim/inputs/token_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "base/escape.h"
#include "base/files.h"
#include "runtime_shim/inputs/npy.h"
#include "runtime_shim/inputs/npz.h"

namespace stepscope::runtime {
namespace {

enum Role { kIds, kAttentionMask, kTypes, kRoleCount };

// The first name of each is the usual one. The last is what numpy.savez calls an unnamed array.
const std::array<std::vector<std::string>, kRoleCount> kRoleNames = {
    {{"input_ids", "ids", "arr_0"},
     {"attention_mask", "input_mask", "mask", "arr_1"},
     {"token_type_ids", "segment_ids", "arr_2"}}};

using TokenArrays = std::array<std::optional<NpyArray>, kRoleCount>;

void check_shapes(const TokenArrays& arrays, const std::filesystem::path& file) {
  const NpyArray& ids = *arrays[kIds];
  const std::vector<uint64_t>& shape = ids.shape();
  if (shape.empty() || shape.size() > 2 || std::ranges::count(shape, 0) > 0) {
    throw Error(file, fmt::format("{} has the shape {}, but (sequences, length) is needed",
                                  ids.name(), ids.shape_text()));
  }
  if (shape.back() > kMaxPositions) {
    throw Error(file, fmt::format("{} has sequences of {} tokens, but BERT takes at most {}",
                                  ids.name(), shape.back(), kMaxPositions));
  }
  for (const std::optional<NpyArray>& array : arrays) {
    if (!array || array->shape() == shape) continue;
    throw Error(file, fmt::format("{} has the shape {}, but {} has {}", array->name(),
                                  array->shape_text(), ids.name(), ids.shape_text()));
  }
}

std::vector<std::vector<Token>> sequences_of(const TokenArrays& arrays,
                                             const std::filesystem::path& file) {
  check_shapes(arrays, file);
  const NpyArray& ids = *arrays[kIds];
  if (!ids.holds_integers())
    throw Error(file, fmt::format("{} holds {}, not integers", ids.name(), ids.type_name()));
  const uint64_t length = ids.shape().back();
  const uint64_t count = ids.shape().size() == 2 ? ids.shape().front() : 1;
  const auto value_at = [&](Role role, uint64_t index, int limit, int fallback) {
    if (!arrays[role]) return fallback;
    const double value = arrays[role]->at(index);
    if (value >= 0 && value < limit && value == std::floor(value)) return static_cast<int>(value);
    throw Error(
        file, fmt::format("{}[{}, {}] is {}, but must be a whole number from 0 to {}",
                          arrays[role]->name(), index / length, index % length, value, limit - 1));
  };
  std::vector<std::vector<Token>> sequences(count);
  for (uint64_t index = 0; index < count * length; ++index) {
    const int word = value_at(kIds, index, kVocabulary, 0);
    sequences[index / length].push_back(
        {.word = word,
         .type = value_at(kTypes, index, kTokenTypes, 0),
         .attended = value_at(kAttentionMask, index, 2, word == kPadToken ? 0 : 1) == 1});
  }
  return sequences;
}

std::vector<std::vector<Token>> read_consecutive(std::string_view bytes,
                                                 const std::filesystem::path& file) {
  TokenArrays arrays;
  for (int role = 0; role < kRoleCount && !bytes.empty(); ++role)
    arrays[role].emplace(bytes, file, kRoleNames[role].front());
  if (!bytes.empty())
    throw Error(file,
                "it holds more than the three arrays input_ids, attention_mask and token_type_ids");
  return sequences_of(arrays, file);
}

std::vector<std::vector<Token>> read_named(const std::filesystem::path& file) {
  const std::map<std::string, std::string> members = read_npz(file, [](const std::string& name) {
    return std::ranges::any_of(
        kRoleNames, [&](const auto& names) { return std::ranges::count(names, name) > 0; });
  });
  TokenArrays arrays;
  for (int role = 0; role < kRoleCount; ++role) {
    for (const std::string& name : kRoleNames[role]) {
      if (arrays[role] || !members.contains(name)) continue;
      std::string_view bytes = members.at(name);
      arrays[role].emplace(bytes, file, name);
    }
  }
  if (!arrays[kIds]) {
    std::vector<std::string> names;
    names.reserve(members.size());
    for (const auto& member : members) names.push_back(member.first);
    throw Error(file,
                fmt::format("it has no array named input_ids, only: {}", fmt::join(names, ", ")));
  }
  for (const auto& member : members) {
    const std::string& name = member.first;
    const auto has_name = [&](const std::optional<NpyArray>& array) {
      return array && array->name() == name;
    };
    if (name == "labels" || std::ranges::any_of(arrays, has_name)) continue;  // We make our own.
    fmt::print(stderr, "stepscope-train: {}\n",
               terminal_text(fmt::format("{}: ignoring the array {}", file.string(), name)));
  }
  return sequences_of(arrays, file);
}

}  // namespace

std::vector<std::vector<Token>> read_token_file(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, kMaxInputBytes);
  if (bytes.empty()) throw Error(file, "the file is empty");
  if (NpyArray::starts(bytes)) return read_consecutive(bytes, file);
  if (bytes.starts_with("PK")) return read_named(file);
  throw Error(file, "not a NumPy .npz or .npy file");
}

}  // namespace stepscope::runtime
