#pragma once

#include <string>
#include <vector>

#include "index/run.h"

namespace stepscope::gui {

// A run with its figures, which are null until the analysis is done. Only they have spin-waits.
struct RunView {
  const Run& run;
  const Figures* figures = nullptr;
};

TimeSpan span_of_event(RunView view, EventRef event);

// The event whose row this one is drawn in: for a spin-wait, its call.
EventRef carrier_of(RunView view, EventRef event);

// A call with the GPU work that it started.
struct Launch {
  Index call = kNoIndex;
  std::vector<Index> work;  // By start. For a piece of work, only that piece.
};

Launch launch_of(RunView view, EventRef event);

struct Fact {
  std::string name;
  std::string value;  // Raw text, perhaps of several lines.
};

// The few that fit a tooltip.
std::vector<Fact> brief_facts(RunView view, EventRef event);

// All that the trace knows. What it does not give is left out.
std::vector<Fact> all_facts(RunView view, EventRef event);

}  // namespace stepscope::gui
