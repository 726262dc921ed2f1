#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/version.h"
#include "cli/console.h"
#include "cli/help.h"

namespace stepscope {
namespace {

// One line, on which nothing is taken for a request or an escape.
std::string roff_line(std::string_view text) {
  std::string line = "\\&";
  for (const char character : text) {
    if (character == '\\') {
      line += "\\e";
    } else if (character == '-') {
      line += "\\-";
    } else if (character == '\'') {
      line += "\\(aq";
    } else {
      line += character;
    }
  }
  return line + "\n";
}

std::string roff_item(std::string_view label, std::string_view text) {
  return ".TP\n.B\n" + roff_line(label) + roff_line(text);
}

std::string man_page() {
  std::string page = fmt::format(".TH STEPSCOPE 1 \"\" \"Stepscope {}\"\n", version());
  page += ".SH NAME\nstepscope \\- profile GPU programs per step\n";
  page += ".SH SYNOPSIS\n" + roff_line(usage_of({}));
  page +=
      ".SH DESCRIPTION\n" + roff_line(kProgramSummary) +
      roff_line(
          "A RUN is a recording, a trace from Nsight Systems, the PyTorch profiler or JAX, or a "
          "folder with one of those per rank. compare-runs is the same as stepscope compare.");
  page += ".SH COMMANDS\n";
  for (const CommandSpec& spec : all_command_specs()) {
    page += ".SS\n" + roff_line(usage_of(spec)) + roff_line(spec.summary + ".");
    for (const Argument& argument : spec.arguments)
      page += roff_item(label_of(argument), argument.help);
    page += ".PP\n.RS\n.nf\n";
    for (const std::string& example : spec.examples) page += roff_line(example);
    page += ".fi\n.RE\n";
  }
  page +=
      ".SH EXIT STATUS\n" + roff_item("0", "Done.") + roff_item("1", "A gate found a regression.") +
      roff_item("2", "Bad usage or unusable input.") + roff_item("3", "A gate could not decide.") +
      ".PP\n" + roff_line("record exits with the status of the program that it ran.");
  return page;
}

std::string completion_case(const std::string& name, const std::vector<Argument>& arguments) {
  std::vector<std::string> options{"--help"};
  std::string choices;
  for (const Argument& argument : arguments) {
    if (is_positional(argument)) continue;
    options.push_back(argument.names.substr(argument.names.find("--")));
    if (argument.choices.empty()) continue;
    choices += fmt::format("      [[ $previous != {} ]] || words='{}'\n", options.back(),
                           fmt::join(argument.choices, " "));
  }
  if (name.empty()) options.emplace_back("--version");
  std::vector<std::string> commands;
  for (const CommandSpec& inner : commands_within(name))
    commands.push_back(inner.name.substr(inner.name.find(' ') + 1));
  return fmt::format("    '{}')\n      options='{}'\n      words='{}'\n{}      ;;\n", name,
                     fmt::join(options, " "), fmt::join(commands, " "), choices);
}

std::string bash_completion() {
  std::string cases = completion_case("", {});
  std::vector<std::string> names;
  for (const CommandSpec& spec : all_command_specs()) {
    cases += completion_case(spec.name, spec.arguments);
    names.push_back(spec.name);
  }
  return fmt::format(
      R"sh(# Completion for stepscope. With nothing to offer, bash completes file names.
_stepscope() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local command='' options='' words='' word longer
  [[ ${{COMP_WORDS[0]}} != *compare-runs ]] || command=compare
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $word != -- ]] || return 0
    longer=${{command:+$command }}$word
    [[ ',{},' != *",$longer,"* ]] || command=$longer
  done
  case $command in
{}  esac
  [[ $current != -* ]] || words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _stepscope stepscope compare-runs
)sh",
      fmt::join(names, ","), cases);
}

class ManualCommand : public Command {
 public:
  CommandSpec spec() override {
    return {.name = "manual",
            .position = 110,
            .summary = "Print the man page or the bash completion script",
            .arguments = {{"--bash-completion", &completion_, "Print the completion script"}},
            .examples = {"stepscope manual | man -l -",
                         "source <(stepscope manual --bash-completion)"}};
  }

  int run() override {
    print_result(completion_ ? bash_completion() : man_page());
    return kExitDone;
  }

 private:
  bool completion_ = false;
};

const Registered<ManualCommand> kManualCommand;

}  // namespace
}  // namespace stepscope
