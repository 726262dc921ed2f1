#pragma once

#include "store/event_writer.h"

namespace stepscope {

// A launch and its work can reach a RecordingWriter in different pieces, and in either order. This
// gathers pieces into rounds, and holds what is still single for one more round, so that the two
// share a row.
class ActivityJoiner {
 public:
  explicit ActivityJoiner(EventWriter& writer) : writer_(&writer) {}

  void add(const Trace& piece, const Progress& progress);
  void finish();

 private:
  void write_round(bool hold_singles, const Progress& progress);
  std::vector<bool> calls_among(const std::vector<Call>& wanted) const;
  std::vector<GpuWork> take_work_without_call();
  std::vector<bool> hold_calls(const std::vector<bool>& written);

  EventWriter* writer_;
  Trace round_;                       // Only its calls and work, with their threads and streams.
  std::vector<Call> waiting_calls_;   // From the last round, and not yet written.
  std::vector<Call> graph_launches_;  // Written in the last round; more nodes may come.
  size_t waiting_work_ = 0;  // How many at the start of the round's work are from the last.
};

}  // namespace stepscope
