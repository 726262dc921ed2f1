#include "index/pairing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/units.h"

namespace stepscope::gui {
namespace {

constexpr size_t kMostPairedWork = 100'000;

std::vector<Index> work_to_pair(const PairedStep& side) {
  const Steps& steps = side.run.steps;
  const Members& members = side.step ? steps.items[*side.step] : steps.startup;
  const bool whole_run = steps.items.empty();
  if ((whole_run ? side.run.trace.work.size() : members.work.size()) > kMostPairedWork) {
    throw Error(side.run.title + " has over " + format_count(kMostPairedWork) +
                " kernels and copies here, which is too many to line up");
  }
  if (!whole_run) return members.work;
  std::vector<Index> work(side.run.trace.work.size());
  std::iota(work.begin(), work.end(), 0);
  return work;
}

std::vector<PlacedKernel> kernels_by_start(const Trace& trace, const StepAlignment& alignment,
                                           size_t side) {
  std::vector<PlacedKernel> kernels;
  for (Index ribbon = 0; ribbon < alignment.instances.size(); ++ribbon) {
    const auto& work = alignment.instances[ribbon].work;
    for (const Index item : side == 0 ? work.base : work.candidate) {
      kernels.push_back({trace.work[item].start_ns, trace.work[item].end_ns, item, ribbon});
    }
  }
  std::ranges::sort(kernels, {}, &PlacedKernel::work);
  return kernels;
}

std::vector<PlacedKernel> back_to_back(std::vector<PlacedKernel> kernels, int64_t now_ns) {
  for (PlacedKernel& kernel : kernels) {
    kernel.end_ns += now_ns - kernel.start_ns;
    kernel.start_ns = now_ns;
    now_ns = kernel.end_ns;
  }
  return kernels;
}

void place_side(Placement& placement, size_t side, std::vector<PlacedKernel> kernels,
                int64_t start_ns) {
  placement.kernels[side] = std::move(kernels);
  placement.bounds[side] = {start_ns, start_ns};
  RowPacker packer{SpanColumn(placement.kernels[side])};
  for (Index position = 0; position < placement.kernels[side].size(); ++position) {
    const PlacedKernel& kernel = placement.kernels[side][position];
    const TimeSpan span = span_of(kernel);
    packer.add(position);
    placement.position_of_work[side][kernel.work] = position;
    placement.bounds[side] = joined(placement.bounds[side], span);
    Ribbon& ribbon = placement.ribbons[kernel.ribbon];
    ribbon.kernels[side].push_back(position);
    ribbon.hull[side] = joined(ribbon.hull[side].value_or(span), span);
    ribbon.kernel_ns[side] += span.duration_ns();
  }
  placement.rows[side] = packer.finish();
}

// Walks along both sides' kernel time at once, as a share of each, and cuts wherever a kernel ends.
std::vector<Strand> strands_of(const Placement& placement, const Ribbon& ribbon) {
  std::vector<Strand> strands;
  if (ribbon.kernel_ns[0] == 0 || ribbon.kernel_ns[1] == 0) return strands;
  Both<size_t> next{};
  Both<int64_t> done_ns{};
  const auto kernel_on = [&](size_t side) -> const PlacedKernel& {
    return placement.kernels[side][ribbon.kernels[side][next[side]]];
  };
  const auto share_at_end = [&](size_t side) {
    return static_cast<double>(done_ns[side] + span_of(kernel_on(side)).duration_ns()) /
           static_cast<double>(ribbon.kernel_ns[side]);
  };
  const auto time_at = [&](size_t side, double share) {
    return kernel_on(side).start_ns - done_ns[side] +
           std::llround(share * static_cast<double>(ribbon.kernel_ns[side]));
  };
  for (double from = 0; next[0] < ribbon.kernels[0].size() && next[1] < ribbon.kernels[1].size();) {
    const double to = std::min(share_at_end(0), share_at_end(1));
    strands.push_back(
        {{TimeSpan{time_at(0, from), time_at(0, to)}, TimeSpan{time_at(1, from), time_at(1, to)}},
         kernel_on(0).work});
    for (const size_t side : {0, 1}) {
      if (share_at_end(side) > to) continue;
      done_ns[side] += span_of(kernel_on(side)).duration_ns();
      ++next[side];
    }
    from = to;
  }
  return strands;
}

}  // namespace

const PlacedKernel* Placement::find(size_t side, Index work) const {
  const auto found = position_of_work[side].find(work);
  return found == position_of_work[side].end() ? nullptr : &kernels[side][found->second];
}

std::set<size_t> Placement::groups_in(size_t side, TimeSpan span) const {
  std::set<size_t> groups;
  for (const PlacedKernel& kernel : kernels[side]) {
    if (overlap_ns(kernel, span) > 0) groups.insert(ribbons[kernel.ribbon].group);
  }
  return groups;
}

Pairing::Pairing(const PairedStep& base, const PairedStep& candidate) {
  const Both<std::vector<Index>> work{work_to_pair(base), work_to_pair(candidate)};
  StepAlignment alignment = align_steps({base.run.trace, base.run.catalog, work[0]},
                                        {candidate.run.trace, candidate.run.catalog, work[1]},
                                        !base.run.step_options.ignore_markers);
  for (const GroupInstance& instance : alignment.instances) {
    as_run.ribbons.push_back({instance.group});
    packed.ribbons.push_back({instance.group});
  }
  for (const size_t side : {0, 1}) {
    const PairedStep& chosen = side == 0 ? base : candidate;
    const int64_t start_ns = chosen.run.span_of_step(chosen.step).start_ns;
    std::vector<PlacedKernel> kernels = kernels_by_start(chosen.run.trace, alignment, side);
    place_side(packed, side, back_to_back(kernels, start_ns), start_ns);
    place_side(as_run, side, std::move(kernels), start_ns);
  }
  for (Placement* placement : {&as_run, &packed}) {
    for (Ribbon& ribbon : placement->ribbons) ribbon.strands = strands_of(*placement, ribbon);
  }
  groups = std::move(alignment.groups);
}

}  // namespace stepscope::gui
