#pragma once

#include <memory>
#include <span>

#include "kernels/matmul.h"

namespace stepscope::runtime {

// Matrix products through cuBLASLt, summed in float. Each shape takes the library's first choice of
// kernel rather than the winner of a timing, so that every run launches the same kernels.
class Cublas {
 public:
  Cublas();
  ~Cublas();

  // All products share one workspace, so they must share one stream.
  // From now on, while the arena lasts, each launch that needs little workspace has its own.
  void take_small_workspaces_from(std::span<std::byte> arena);

  void launch(const Matmul<Bf16>& op, Stream stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace stepscope::runtime
