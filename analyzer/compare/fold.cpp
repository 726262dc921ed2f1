#include "compare/fold.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "compare/group_label.h"

namespace stepscope {
namespace {

// Segments with equal contents have the same label, which is slow to work out.
using SegmentContent = std::tuple<Sides<std::vector<Index>>, std::string, SegmentKind, bool>;
// Label, scope, kernel counts, the anchors' shapes, and whether it moved.
using FoldKey = std::tuple<std::string, std::string, Sides<size_t>, std::vector<Index>, bool>;

class Folder {
 public:
  Folder(const Sides<Side>& sides, const Tokens& tokens) : sides_(&sides), tokens_(&tokens) {
    for (const Which side : kBothSides) {
      in_step_[side].resize(sides[side].kernels.size());
      for (const Token& token : tokens[side]) {
        ++in_step_[side][token.kernel].calls;
        in_step_[side][token.kernel].ns += token.ns;
      }
    }
  }

  void add(const Segment& segment) {
    const size_t group = group_for(segment);
    folding_.group_of_segment.push_back(group);
    ++folding_.groups[group].repeats;
    for (const Which side : kBothSides) {
      for (const Index at : segment.positions[side]) {
        const Token& token = (*tokens_)[side][at];
        const KernelPart& all = in_step_[side][token.kernel];
        add_part(group, side, token.kernel,
                 {1 / all.calls, all.ns > 0 ? token.ns / all.ns : 1 / all.calls});
      }
    }
  }

  Folding finish() {
    std::map<KernelClass, size_t> of_other_steps;
    for (const Which side : kBothSides) {
      for (Index kernel = 0; kernel < in_step_[side].size(); ++kernel) {
        if (in_step_[side][kernel].calls > 0) continue;
        const KernelClass kernel_class = (*sides_)[side].kernels[kernel].kernel_class;
        const auto [entry, added] = of_other_steps.try_emplace(kernel_class, folding_.groups.size());
        if (added) add_group({fmt::format("{} kernels of other steps", name_of(kernel_class))});
        add_part(entry->second, side, kernel, {1, 1});
      }
    }
    make_labels_distinct(folding_.groups);
    return std::move(folding_);
  }

 private:
  void add_group(Group group) {
    folding_.groups.push_back(std::move(group));
    folding_.parts.emplace_back();
  }

  size_t group_for(const Segment& segment) {
    const std::string scope = folded_scope_of(*sides_, segment);
    Sides<std::vector<Index>> kernels;
    std::vector<Index> anchor_shapes;
    for (const Which side : kBothSides) {
      for (const Index at : segment.positions[side]) {
        const Token& token = (*tokens_)[side][at];
        kernels[side].push_back(token.kernel);
        if (token.anchor != AnchorKind::kNone) anchor_shapes.push_back(token.shape);
      }
    }
    const Sides<size_t> counts{kernels.base.size(), kernels.candidate.size()};
    const auto [known, is_new] =
        by_content_.try_emplace({std::move(kernels), scope, segment.kind, segment.moved});
    if (!is_new) return known->second;
    const std::string label = label_of(*sides_, *tokens_, segment);
    const auto [entry, added] = by_key_.try_emplace(
        {label, scope, counts, std::move(anchor_shapes), segment.moved}, folding_.groups.size());
    if (added) add_group({.label = label, .scope = scope, .repeats = 0, .moved = segment.moved});
    return known->second = entry->second;
  }

  // `share` holds fractions of all the kernel's calls and time.
  void add_part(size_t index, Which side, Index kernel, KernelPart share) {
    const KernelFigures& figures = (*sides_)[side].kernels[kernel];
    Group& group = folding_.groups[index];
    const auto [part, added] = folding_.parts[index][side].try_emplace(kernel);
    std::vector<std::string>& names = group.names[side];
    if (added && std::ranges::find(names, figures.short_name) == names.end()) {
      names.push_back(figures.short_name);
    }
    part->second.calls += share.calls * figures.calls;
    part->second.ns += share.ns * figures.ns;
    group.kernels[side] += share.calls * figures.calls;
    group.ns[side] += share.ns * figures.ns;
  }

  const Sides<Side>* sides_;
  const Tokens* tokens_;
  Sides<std::vector<KernelPart>> in_step_;
  std::map<SegmentContent, size_t> by_content_;
  std::map<FoldKey, size_t> by_key_;
  Folding folding_;
};

}  // namespace

Folding fold(const Sides<Side>& sides, const Tokens& tokens, const std::vector<Segment>& segments) {
  Folder folder(sides, tokens);
  for (const Segment& segment : segments) folder.add(segment);
  return folder.finish();
}

void make_labels_distinct(std::vector<Group>& groups) {
  std::set<std::string> taken;
  std::map<std::string, int> uses;
  for (Group& group : groups) {
    const std::string plain = group.label;
    while (!taken.insert(group.label).second) {
      group.label = fmt::format("{} #{}", plain, ++uses[plain] + 1);
    }
  }
}

}  // namespace stepscope
