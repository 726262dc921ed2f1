#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stepscope {

// One kind of loss, repair or doubt.
struct QualityNote {
  std::string id;
  std::string message;  // A sentence that reads well beside the count, and does not repeat it.
  int64_t count = 0;
  bool records_lost = false;  // Counts or times are too low, so a gate must not pass.
};

// Empty when nothing was lost, repaired or doubtful.
class Quality {
 public:
  // Adds to the count of the note with this id, which keeps its first message.
  void add(QualityNote note);
  // Replaces the note with this id; a count of 0 removes it. For facts that are worked out anew.
  void set(QualityNote note);

  bool has(std::string_view id) const;
  const std::vector<QualityNote>& notes() const { return notes_; }

 private:
  std::vector<QualityNote> notes_;
};

}  // namespace stepscope
