#include "cli/help.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace stepscope {
namespace {

using HelpEntries = std::vector<std::pair<std::string, std::string>>;

std::string value_label_of(const Argument& argument) {
  if (!argument.choices.empty()) return fmt::format(" {}", fmt::join(argument.choices, "|"));
  return argument.value_name.empty() ? "" : " " + argument.value_name;
}

std::string help_section(std::string_view heading, const HelpEntries& entries,
                         const Terminal& terminal) {
  constexpr size_t kWidestLabel = 26;
  if (entries.empty()) return "";
  size_t width = 0;
  for (const auto& [label, text] : entries) {
    if (label.size() <= kWidestLabel) width = std::max(width, label.size());
  }
  std::string lines = "\n" + terminal.paint(heading, Tone::kHeading) + "\n";
  for (const auto& [label, text] : entries) {
    const bool fits = label.size() <= width;
    if (!fits) lines += "  " + label + "\n";
    lines += terminal.paragraph(text, fmt::format("  {:{}}  ", fits ? label : "", width));
  }
  return lines;
}

}  // namespace

std::vector<CommandSpec> all_command_specs() {
  std::vector<CommandSpec> specs;
  for (const auto& command : registered_commands()) {
    CommandSpec& spec = specs.emplace_back(command->spec());
    std::erase_if(spec.arguments, [](const Argument& argument) { return argument.help.empty(); });
  }
  std::ranges::sort(specs, {}, &CommandSpec::position);
  return specs;
}

bool is_positional(const Argument& argument) {
  return !argument.names.starts_with('-');
}

std::string label_of(const Argument& argument) {
  std::string label = argument.names;
  if (is_positional(argument)) return label;
  if (const size_t comma = label.find(','); comma != std::string::npos)
    label.insert(comma + 1, " ");
  return label + value_label_of(argument);
}

std::string usage_of(const CommandSpec& spec) {
  std::string required_options;
  std::string positionals;
  bool has_options = false;
  for (const Argument& argument : spec.arguments) {
    if (is_positional(argument)) {
      const bool is_list = std::holds_alternative<std::vector<std::string>*>(argument.target);
      const std::string word = argument.names + (is_list ? "..." : "");
      positionals += argument.names == "COMMAND" ? " -- " + word
                     : argument.required         ? " " + word
                                                 : " [" + word + "]";
    } else if (argument.required) {
      required_options +=
          " " + argument.names.substr(0, argument.names.find(',')) + value_label_of(argument);
    } else {
      has_options = true;
    }
  }
  if (!commands_within(spec.name).empty()) positionals = " COMMAND ...";
  return fmt::format("stepscope{}{}{}{}{}", spec.name.empty() ? "" : " ", spec.name,
                     has_options ? " [OPTIONS]" : "", required_options, positionals);
}

std::vector<CommandSpec> commands_within(const std::string& group) {
  std::vector<CommandSpec> specs = all_command_specs();
  std::erase_if(specs, [&](const CommandSpec& spec) {
    const size_t space = spec.name.find(' ');
    return group != (space == std::string::npos ? "" : spec.name.substr(0, space));
  });
  return specs;
}

std::string help_text(const std::string& name, const Terminal& terminal) {
  CommandSpec spec{.summary = std::string(kProgramSummary),
                   .examples = {"stepscope record -o run.db -- python train.py",
                                "stepscope report run.db", "stepscope compare base.db run.db"}};
  for (CommandSpec& known : all_command_specs()) {
    if (known.name == name) spec = std::move(known);
  }
  HelpEntries commands;
  for (const CommandSpec& inner : commands_within(name)) {
    commands.emplace_back(inner.name.substr(inner.name.find(' ') + 1), inner.summary);
  }
  HelpEntries positionals;
  HelpEntries options;
  for (const Argument& argument : spec.arguments) {
    (is_positional(argument) ? positionals : options)
        .emplace_back(label_of(argument), argument.help);
  }
  options.emplace_back("-h, --help", commands.empty()
                                         ? "Show this help"
                                         : "Show this help or, after a command, its own");
  if (name.empty()) options.emplace_back("--version", "Show the version");

  std::string text = terminal.paragraph(spec.summary) + "\nUsage: " + usage_of(spec) + "\n" +
                     help_section("Commands", commands, terminal) +
                     help_section("Arguments", positionals, terminal) +
                     help_section("Options", options, terminal);
  if (!spec.examples.empty()) text += "\n" + terminal.paint("Examples", Tone::kHeading) + "\n";
  for (const std::string& example : spec.examples) text += "  " + example + "\n";
  return text;
}

}  // namespace stepscope
