#pragma once

#include <filesystem>

#include "runtime_shim/corpus.h"

namespace stepscope::runtime {

// Reads token ids, and optionally an attention mask and token types, each [sequences, length] or
// [length]. A .npz names them input_ids, attention_mask and token_type_ids, or leaves them unnamed
// in that order; a .npy holds them one after another. Gives at least one sequence, or throws Error.
std::vector<std::vector<Token>> read_token_file(const std::filesystem::path& file);

}  // namespace stepscope::runtime
