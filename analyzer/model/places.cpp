#include "model/places.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/regex.h"

namespace stepscope {
namespace {

Phase phase_of_file(std::string_view path) {
  static const Regex optimizer(
      R"((^|/)(torch/optim|apex/optimizers|bitsandbytes/optim|optax|deepspeed/ops/adam)/)");
  if (optimizer.found_in(path)) return Phase::kOptimizer;
  return path.find("torch/utils/data/") != std::string_view::npos ? Phase::kData : Phase::kOther;
}

// An optimizer may run the model, through a closure, and a loader may run modules.
Phase phase_within(Phase outer, const Frame& frame, CodeOwner owner) {
  const bool runs_model = frame.module_class != kEmptyString && outer != Phase::kData;
  return runs_model || (owner == CodeOwner::kGenerated && outer == Phase::kOther) ? Phase::kForward
                                                                                  : outer;
}

// PyTorch may be installed anywhere, as by `pip install --target` or Bazel. Empty if it is not
// seen.
std::string_view torch_folder_in(const Trace& trace) {
  constexpr std::string_view kWithinFolder = "nn/modules/module.py";
  for (const Frame& frame : trace.frames) {
    const std::string_view path = trace.strings[frame.file];
    if (path.ends_with("/torch/nn/modules/module.py"))
      return path.substr(0, path.size() - kWithinFolder.size());
  }
  return {};
}

CodeOwner owner_beside(std::string_view torch_folder, std::string_view path) {
  return !torch_folder.empty() && path.starts_with(torch_folder) ? CodeOwner::kFramework
                                                                 : owner_of_file(path);
}

}  // namespace

std::string_view name_of(Phase phase) {
  constexpr std::array<std::string_view, 5> kNames{"other", "forward", "backward", "optimizer",
                                                   "data"};
  return kNames[static_cast<size_t>(phase)];
}

CodeOwner owner_of_file(std::string_view path) {
  static const Regex generated(R"(^<eval_with_key>|(^|/)c[a-z2-7]{51}\.py$|/torchinductor_[^/]*/)");
  // PyTorch's profiler gives paths from within sys.path. A folder of the user's may be named torch.
  static const Regex framework(
      R"((^|(site|dist)-packages/)(torch|functorch|triton|jax|jaxlib|tensorflow|cupy|numba)/|)"
      R"(/pytorch/torch/|^<frozen |/lib/python3[.0-9t]*/([^sd]|s[^i]|si[^t]|d[^i])|)"
      R"(^(contextlib|threading|runpy|functools|typing|dataclasses|enum|copy|queue|os|abc)\.py$|)"
      R"(^(multiprocessing|concurrent|asyncio|collections|importlib|logging)/|)"
      R"(^/usr/(local/)?(include|lib/gcc|cuda)|/include/(crt/|cuda|thrust/|cub/)|sysdeps/|\.stub\.c$)");
  static const Regex installed("(site|dist)-packages/");
  if (generated.found_in(path)) return CodeOwner::kGenerated;
  if (path.empty() || framework.found_in(path)) return CodeOwner::kFramework;
  return installed.found_in(path) ? CodeOwner::kPackage : CodeOwner::kUser;
}

Places::Places(const Trace& trace) : trace_(&trace) {
  const std::string_view torch_folder = torch_folder_in(trace);
  std::unordered_map<StringId, std::pair<CodeOwner, Phase>> files;
  std::vector<bool> has_user_line;
  std::vector<Index> compiled_calls;
  for (const Frame& frame : trace.frames) {
    const auto index = static_cast<Index>(by_frame_.size());
    const std::string_view path = trace.strings[frame.file];
    const auto [file, added] = files.try_emplace(frame.file);
    if (added) file->second = {owner_beside(torch_folder, path), phase_of_file(path)};
    const Phase phase = file->second.second;
    // Libraries make helpers with exec().
    const CodeOwner owner =
        path == "<string>" && frame.caller != kNoIndex ? CodeOwner::kFramework : file->second.first;
    Place place = of_frame(frame.caller);
    const bool is_within_users = frame.caller != kNoIndex && has_user_line[frame.caller];
    has_user_line.push_back(is_within_users || owner == CodeOwner::kUser);
    if (owner >= CodeOwner::kPackage) place.line = index;
    if (owner == CodeOwner::kUser || !is_within_users) place.user_line = place.line;
    // Within a compiled region, frames are those of code that the compiler has rewritten.
    Index compiled_call = frame.caller == kNoIndex ? kNoIndex : compiled_calls[frame.caller];
    if (path.ends_with("torch/_dynamo/eval_frame.py") &&
        (compiled_call == kNoIndex || trace.strings[frame.function] == "compile_wrapper"))
      compiled_call = frame.caller;
    if (owner == CodeOwner::kGenerated && of_frame(compiled_call).line != kNoIndex) {
      place.line = of_frame(compiled_call).line;
      place.user_line = of_frame(compiled_call).user_line;
    }
    if (owner == CodeOwner::kGenerated && !path.starts_with('<')) place.generated_file = frame.file;
    if (frame.module_class != kEmptyString) place.module = index;
    place.phase = phase != Phase::kOther ? phase : phase_within(place.phase, frame, owner);
    has_lines_ = has_lines_ || place.line != kNoIndex;
    by_frame_.push_back(place);
    compiled_calls.push_back(compiled_call);
  }
  place_sources();
}

void Places::place_sources() {
  const Trace& trace = *trace_;
  // A loss need be no module, but the backward pass comes back to it.
  std::vector<bool> has_gradient(trace.frames.size());
  for (const Source& source : trace.sources) {
    if (source.phase == Phase::kBackward && source.frame != kNoIndex)
      has_gradient[source.frame] = true;
  }
  for (const Source& source : trace.sources) {
    Place& place = by_source_.emplace_back(of_frame(source.frame));
    if (place.phase == Phase::kOther && source.frame != kNoIndex && has_gradient[source.frame])
      place.phase = Phase::kForward;
    if (source.phase != Phase::kOther) place.phase = source.phase;
    if (source.generated_file != kEmptyString) place.generated_file = source.generated_file;
  }
}

std::string Places::module_path(Index module) const {
  std::string path;
  for (Index at = module; at != kNoIndex;) {
    const Frame& frame = trace_->frames[at];
    at = of_frame(frame.caller).module;
    if (frame.module_path == kEmptyString) break;
    path.insert(0, std::string(trace_->strings[frame.module_path]) + (path.empty() ? "" : "."));
  }
  return path;
}

std::string Places::short_line(Index frame) const {
  const Frame& at = trace_->frames[frame];
  const std::string_view path = trace_->strings[at.file];
  if (at.line == 0) return std::string(trace_->strings[at.function]);
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), at.line);
}

std::vector<std::string> Places::stack_of(Index source) const {
  std::vector<std::string> stack;
  Index at = source == kNoIndex ? kNoIndex : trace_->sources[source].frame;
  for (; at != kNoIndex; at = trace_->frames[at].caller) {
    const Frame& frame = trace_->frames[at];
    if (by_frame_[at].module == at) stack.emplace_back(trace_->strings[frame.module_class]);
    if (by_frame_[at].line != at) continue;
    stack.push_back(frame.line == 0
                        ? short_line(at)
                        : fmt::format("{} ({})", trace_->strings[frame.function], short_line(at)));
  }
  std::ranges::reverse(stack);
  return stack;
}

Index backward_stack(Trace& trace, Index forward_frame, Index own_frame) {
  if (forward_frame == kNoIndex) return own_frame;
  std::vector<Frame> own;
  for (Index at = own_frame; at != kNoIndex; at = trace.frames[at].caller) {
    const std::string_view file = trace.strings[trace.frames[at].file];
    // On the thread that called backward(), what lies outside the engine is not this node's.
    if (file.ends_with("torch/autograd/graph.py") || file.ends_with("torch/autograd/__init__.py"))
      break;
    own.push_back(trace.frames[at]);
  }
  std::ranges::reverse(own);
  for (Frame& frame : own) {
    frame.caller = forward_frame;
    forward_frame = trace.frames.intern(frame);
  }
  return forward_frame;
}

Index source_of_xla_operation(Trace& trace, std::string_view name, std::string_view file_and_line) {
  // A scope may be wrapped in transformations, and a module's has its number after its class.
  static const Regex scope(R"(^(?:\w+\()*([^()]*?)(_\d+)?\)*$)");
  static const Regex function(R"((^|\()(p?jit|pmap|while|body|cond|remat\w*|checkpoint)(\(|\)|$))");
  Source source;
  if (name.find("jvp(") != std::string_view::npos) source.phase = Phase::kForward;
  if (name.find("transpose(") != std::string_view::npos || name.starts_with("gradient_tape/"))
    source.phase = Phase::kBackward;
  const size_t colon = file_and_line.rfind(':');
  if (colon != std::string_view::npos) {
    Frame frame{.file = trace.strings.intern(file_and_line.substr(0, colon))};
    std::from_chars(file_and_line.data() + colon + 1, file_and_line.data() + file_and_line.size(),
                    frame.line);
    source.frame = trace.frames.intern(frame);
  }
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    const std::string_view part = name.substr(0, slash);
    name.remove_prefix(slash + 1);
    const std::vector<std::string> words = scope.groups_in(std::string(part));
    if (words.empty() || words[0].empty() || words[0] == "gradient_tape" || function.found_in(part))
      continue;
    source.frame = trace.frames.intern({.caller = source.frame,
                                        .module_class = trace.strings.intern(words[0]),
                                        .module_path = trace.strings.intern(words[0] + words[1])});
  }
  return source == Source() ? kNoIndex : trace.sources.intern(source);
}

}  // namespace stepscope
