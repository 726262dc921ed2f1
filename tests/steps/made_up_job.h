#pragma once

#include <string>

#include "support/trace_builder.h"

namespace stepscope::test {

// The pieces of a transformer job. No name says what its kernel does, so tests that use it show
// what structure alone can tell.
class MadeUpJob : public TraceBuilder {
 public:
  void start_up();
  void autotune();
  void upload() { copy(CopyDirection::kHostToDevice, 4096, 2 * kMicrosecond); }
  void read_result();
  void forward();
  void backward();
  void update();
  void train_step();

  int layers = 6;
  int micro_batches = 1;
  bool talks_to_host = true;  // Uploads each batch and reads each loss.
  bool syncs_each_layer = false;
  int input_size = 0;  // Picks the matrix kernels.

 private:
  void run(std::initializer_list<const char*> names);
};

}  // namespace stepscope::test
