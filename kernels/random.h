#pragma once

#include "kernels/numbers.h"

// Counter-based random numbers: a pure function of a key and an index. Every backend draws the same
// ones in any order, and a backward pass draws a mask again instead of storing it.
namespace stepscope::runtime {

// The key of the stream `number` under `parent`, by SplitMix64's output function.
inline uint64_t derive_key(uint64_t parent, uint64_t number) {
  uint64_t key = parent + (number + 1) * 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

// MurmurHash3's finaliser. Half of the key enters midway, so that no stream is another one shifted.
STEPSCOPE_HOST_DEVICE inline uint32_t random_bits(uint64_t key, uint32_t index) {
  uint32_t bits = index + static_cast<uint32_t>(key);
  bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13) ^ static_cast<uint32_t>(key >> 32)) * 0xc2b2ae35;
  return bits ^ (bits >> 16);
}

// One place in the model where dropout happens.
struct DropoutSite {
  static DropoutSite make(const StepState* state, uint64_t key, double rate) {
    const auto threshold = static_cast<uint32_t>(rate * 65536);
    return {state, key, threshold, 65536.0F / static_cast<float>(65536 - threshold)};
  }

  const StepState* state;
  uint64_t key;
  uint32_t threshold;  // An element is dropped if its 16 random bits are below this.
  float kept_scale;
};

// A site's mask at the current step. Two neighbouring elements share one draw.
class DropoutMask {
 public:
  STEPSCOPE_HOST_DEVICE explicit DropoutMask(const DropoutSite& site)
      : key_(site.key ^ site.state->random_key),
        threshold_(site.threshold),
        kept_scale_(site.kept_scale) {}

  // What an element is multiplied by: zero, or the scale that keeps the mean.
  STEPSCOPE_HOST_DEVICE float factor(size_t index) const {
    return factor_in_pair(static_cast<uint32_t>(index / 2), index % 2 != 0);
  }

  STEPSCOPE_HOST_DEVICE float factor_in_pair(uint32_t pair, bool second) const {
    const uint32_t bits = random_bits(key_, pair);
    return (second ? bits >> 16 : bits & 0xffff) < threshold_ ? 0.0F : kept_scale_;
  }

 private:
  uint64_t key_;
  uint32_t threshold_;
  float kept_scale_;
};

}  // namespace stepscope::runtime
