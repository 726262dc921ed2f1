#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "contract/gpu_sample.h"

// The mapped file through which a watched process and its watcher talk. Both are of one version and
// on one host, so it is no stored format. Times are CLOCK_MONOTONIC.
namespace stepscope::ring {

inline constexpr std::string_view kSuffix = ".ring";
inline constexpr uint64_t kMagic = 0x33'67'6e'69'72'53'74'53;  // Changes with the layout.

inline constexpr size_t kEvents = 1 << 17;  // Half a second of the fastest launching.
inline constexpr size_t kThreads = 256;
inline constexpr uint8_t kSharedThread = kThreads - 1;  // The place of all that found no room.
inline constexpr size_t kStreams = 255;
inline constexpr uint8_t kNoStream = 255;

enum class Kind : uint8_t {
  kNone,
  // Work. The subject is the handle of the kernel or the graph.
  kKernel,
  kCollective,
  kGraph,
  kUpload,
  kDownload,
  kOtherCopy,
  kSync,
  // The stream's work before the position in `subject` has finished.
  kStreamSynced,
  kMarkReached,
  kStreamFoundIdle,  // On the watcher's inquiry, so the job did nothing.
  // A CUDA event went into the stream. A step's marks come just before its end or its anchor.
  kMark,
  kStepMark,
  kStepMarkLeftOut,
  kStepEnd,
  kStreamGone,
  kCaptureState,  // In `subject`.
};

inline bool is_work(Kind kind) {
  return kind >= Kind::kKernel && kind <= Kind::kOtherCopy;
}

struct Event {
  int64_t time_ns = 0;
  uint64_t subject = 0;
  Kind kind = Kind::kNone;
  uint8_t thread = 0;
  uint8_t stream = kNoStream;
};

// A copy has no handle, and no handle is as small as a kind.
inline uint64_t anchor_key(const Event& work) {
  return work.subject != 0 ? work.subject : static_cast<uint64_t>(work.kind);
}

struct Slot {
  std::atomic<uint64_t> stamp;  // One more than the event's position, once that is written.
  Event event;
};

enum class CaptureState : uint32_t {
  kDetached,
  kAttaching,
  kTracing,
  kDetaching,
  kStaysAttached,  // Not tracing.
};

// In these, the collector holds the job's threads now and then.
constexpr bool is_switching(CaptureState state) {
  return state == CaptureState::kAttaching || state == CaptureState::kDetaching;
}

struct alignas(64) Thread {
  std::atomic<uint32_t> tid;
  std::atomic<int32_t> open_calls;
  std::atomic<uint32_t> call;  // The latest, as its place in `Control::call_names`.
};

// The name follows, and then padding to a multiple of 8 bytes.
struct KernelName {
  uint64_t handle;
  std::atomic<uint64_t> bytes;  // 0 until it is written.
};

using Text = std::array<char, 256>;

struct Control {
  std::atomic<uint64_t> magic;  // Set last.
  int64_t start_unix_ns;
  int32_t pid;
  int32_t rank;
  int32_t world_size;
  std::array<std::array<char, 40>, 96> call_names;

  // From the watcher.
  std::atomic<uint32_t> capture_wanted;   // Counts up.
  std::atomic<int64_t> capture_until_ns;  // So that a capture ends also if the watcher has died.
  std::atomic<uint32_t> inquiry;          // Counts up, to ask for stacks and the streams' state.

  // From the process.
  std::atomic<uint32_t> capture_answered;  // Its segment of the spool is closed, if it has one.
  std::atomic<uint32_t> stacks_answered;
  std::atomic<uint32_t> streams_answered;
  std::atomic<uint32_t> has_ended;
  Text why_not_captured;
  Text why_attached;
  std::array<std::atomic<uint64_t>, kStreams> stream_handles;
  std::array<GpuSample, 256> gpu_samples;  // The latest, as a ring.
  std::atomic<uint64_t> gpu_samples_taken;
  std::array<Thread, kThreads> threads;
  std::atomic<uint64_t> name_bytes;

  // Each launch needs the first two.
  alignas(64) std::atomic<uint64_t> next_position;
  std::atomic<uint64_t> anchor;  // From the watcher: the key of the work before which a step ends.
  std::atomic<int64_t> anchors_a_step;
};

struct File {
  Control control;
  alignas(64) std::array<Slot, kEvents> slots;
  std::array<char, 2 << 20> names;
  // For each thread a line with its id, and a line for each frame that begins with a space.
  std::array<char, 128 << 10> python_stacks;
};

}  // namespace stepscope::ring
