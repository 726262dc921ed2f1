#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/run_input.h"

namespace stepscope {
namespace {

// The viewer is a program of its own, so that nothing else needs Qt.
std::filesystem::path find_viewer() {
  std::filesystem::path beside = program_folder() / "stepscope-view";
  if (access(beside.c_str(), X_OK) == 0) return beside;
  if (const auto on_path = find_on_path("stepscope-view")) return *on_path;
  throw Error(
      "stepscope-view is neither beside this program nor on PATH. It is built where CMake finds "
      "Qt 6 (qt6-base-dev). 'stepscope export' writes a trace for Perfetto instead");
}

class ViewCommand : public Command {
 public:
  CommandSpec spec() override {
    CommandSpec spec{
        .name = "view",
        .position = 40,
        .summary = "Open a run's timeline, or two runs lined up",
        .arguments = {{"RUN", &runs_, "One run, or a base and a new run"},
                      {"--screenshot", &screenshot_, "Write a picture instead; needs no display",
                       "FILE.png"},
                      {"--size", &size_, "Of the window (default 1600x900)", "WxH"},
                      {.names = "--theme",
                       .target = &theme_,
                       .help = "The colours",
                       .choices = {"light", "dark"}},
                      {"--step", &step_, "Open on this step, counting from 0", "N"},
                      {"--find", &find_, "Open on a kernel with these words in its name", "WORDS"},
                      {"--finding", &finding_, "Open on the evidence for this finding", "ID"},
                      {"--group", &group_, "Open on the group with this in its label (two runs)",
                       "TEXT"},
                      {"--hide-idle", &hide_idle_, "Draw the kernels back to back (two runs)"}},
        .examples = {"stepscope view run.db", "stepscope view eager.db compiled.db",
                     "stepscope view run.db --finding launch-queue-full --screenshot queue.png"},
        .handles_signals = true};
    steps_.add_to(spec);
    return spec;
  }

  int run() override {
    std::vector<std::string> words = viewer_command();
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    // A blocked signal stays blocked across exec, and Ctrl-C would then do nothing.
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    execv(pointers.front(), pointers.data());
    throw Error(words.front(), "cannot be run: " + errno_text(errno));
  }

 private:
  std::vector<std::string> viewer_command() const {
    const StepOptions steps = steps_.options();
    std::vector<std::string> words{find_viewer()};
    const auto pass = [&](const std::string& name, const std::string& value) {
      if (!value.empty()) words.push_back(name + "=" + value);
    };
    pass("--steps", steps.ignore_markers ? "infer" : "");
    pass("--steps-named", steps.marker_pattern);
    pass("--screenshot", screenshot_);
    pass("--size", size_);
    pass("--theme", theme_);
    pass("--step", step_);
    pass("--find", find_);
    pass("--finding", finding_);
    pass("--group", group_);
    if (hide_idle_) words.emplace_back("--hide-idle");
    words.emplace_back("--");
    words.insert(words.end(), runs_.begin(), runs_.end());
    return words;
  }

  std::vector<std::string> runs_;
  StepArguments steps_;
  std::string screenshot_;
  std::string size_;
  std::string theme_;
  std::string step_;
  std::string find_;
  std::string finding_;
  std::string group_;
  bool hide_idle_ = false;
};

const Registered<ViewCommand> kViewCommand;

}  // namespace
}  // namespace stepscope
