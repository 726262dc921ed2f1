#include "steps/made_up_job.h"

namespace stepscope::test {

// Names that start with "m" stand for matrix products.
void MadeUpJob::run(std::initializer_list<const char*> names) {
  for (const std::string name : names) {
    const bool is_product = name[0] == 'm';
    kernel(is_product ? name + "_" + std::to_string(input_size) : name,
           (is_product ? 40 : 6) * kMicrosecond);
  }
}

void MadeUpJob::start_up() {
  for (int tensor = 0; tensor < 16 * layers; ++tensor) {
    call("cudaMalloc", 20 * kMicrosecond);
    upload();
    sync();
    run({"init", "cast"});
  }
}

void MadeUpJob::autotune() {
  for (int variant = 0; variant < 12; ++variant) {
    for (int trial = 0; trial < 40; ++trial) {
      run({"clear"});
      kernel("trial_" + std::to_string(variant), 90 * kMicrosecond);
    }
    sync();
  }
}

void MadeUpJob::read_result() {
  copy(CopyDirection::kDeviceToHost, 4, kMicrosecond);
  sync();
}

void MadeUpJob::forward() {
  run({"e1", "e2", "norm"});
  for (int layer = 0; layer < layers; ++layer) {
    run({"cast", "m1", "m2", "f1", "f2", "m2", "m1", "add", "norm", "cast", "m3", "f3", "m1", "add",
         "norm"});
    if (syncs_each_layer) sync();
  }
  kernel("h1", 200 * kMicrosecond);
  run({"h2", "h3"});
}

void MadeUpJob::backward() {
  run({"g1", "g2", "m4"});
  for (int layer = 0; layer < layers; ++layer) {
    run({"b1", "b2", "m4", "m5", "sum", "b3", "m4", "m5", "sum", "cast", "add", "b1", "b2", "m2",
         "b4", "m2", "m5", "add"});
    if (syncs_each_layer) sync();
  }
  run({"g3", "g4"});
}

void MadeUpJob::update() {
  run({"u1"});
  for (int chunk = 0; chunk < 3; ++chunk) kernel("u2", 60 * kMicrosecond);
}

void MadeUpJob::train_step() {
  push("step");
  host_work(30 * kMicrosecond);
  for (int batch = 0; batch < micro_batches; ++batch) {
    if (talks_to_host) upload();
    forward();
    backward();
  }
  update();
  if (talks_to_host) read_result();
  pop();
}

}  // namespace stepscope::test
