#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/temporary.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/console.h"

namespace stepscope {
namespace {

struct DeclaredCommand {
  Command* command;
  CommandSpec spec;
  CLI::App* parser = nullptr;
};

CLI::Option* declare_target(CLI::App& parser, const Argument& argument, bool* flag) {
  return parser.add_flag(argument.names, *flag, argument.help);
}

template <typename Value>
CLI::Option* declare_target(CLI::App& parser, const Argument& argument, Value* value) {
  CLI::Option* option = parser.add_option(argument.names, *value, argument.help);
  // One value for each use, or a repeatable option would swallow the positional arguments.
  if (argument.names.starts_with('-')) option->allow_extra_args(false);
  return option->type_name(argument.value_name);
}

void declare_arguments(CLI::App& parser, const CommandSpec& spec) {
  for (const Argument& argument : spec.arguments) {
    CLI::Option* option = std::visit(
        [&](auto* target) { return declare_target(parser, argument, target); }, argument.target);
    option->required(argument.required);
    if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  }
  std::string examples = spec.examples.empty() ? "" : "Examples:";
  for (const std::string& example : spec.examples) examples += "\n  " + example;
  parser.footer(examples);
}

std::vector<DeclaredCommand> declare_commands(CLI::App& root) {
  std::vector<DeclaredCommand> commands;
  for (const auto& command : registered_commands())
    commands.push_back({command.get(), command->spec()});
  std::ranges::sort(commands, {}, [](const DeclaredCommand& entry) { return entry.spec.position; });
  for (DeclaredCommand& entry : commands) {
    const std::string& name = entry.spec.name;
    const size_t space = name.find(' ');
    CLI::App* parent =
        space == std::string::npos ? &root : root.get_subcommand(name.substr(0, space));
    parent->require_subcommand(0, 1);
    entry.parser = parent->add_subcommand(name.substr(space + 1), entry.spec.summary);
    declare_arguments(*entry.parser, entry.spec);
  }
  return commands;
}

// A group is parsed along with its command, and comes before it.
const DeclaredCommand* chosen_command(const std::vector<DeclaredCommand>& commands) {
  const auto chosen =
      std::find_if(commands.rbegin(), commands.rend(),
                   [](const DeclaredCommand& entry) { return entry.parser->parsed(); });
  return chosen == commands.rend() ? nullptr : &*chosen;
}

int parse_and_run(std::vector<std::string> words) {
  CLI::App root("Finds out why a GPU step is slow, how two runs differ, and which commit did it.",
                "stepscope");
  root.set_version_flag("--version", "stepscope " + std::string(version()));
  root.footer("Run 'stepscope COMMAND --help' for a command's options and examples.");
  root.get_formatter()->column_width(32);
  const std::vector<DeclaredCommand> commands = declare_commands(root);
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    root.parse(words);
  } catch (const CLI::Success& request) {
    return root.exit(request);
  } catch (const CLI::ParseError& failure) {
    const DeclaredCommand* chosen = chosen_command(commands);
    const std::string help = "stepscope " + (chosen ? chosen->spec.name + " " : "") + "--help";
    throw Error(std::string(failure.what()) + " (see '" + help + "')");
  }
  const DeclaredCommand* chosen = chosen_command(commands);
  if (!chosen) {
    std::fputs(root.help().c_str(), stderr);
    return kExitUnusable;
  }
  if (!chosen->spec.handles_signals) remove_temporaries_on_signal();
  return chosen->command->run();
}

}  // namespace

std::vector<std::unique_ptr<Command>>& registered_commands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

int run_command_line(std::vector<std::string> words) {
  try {
    return parse_and_run(std::move(words));
  } catch (const std::bad_alloc&) {
    print_diagnostic("out of memory");
  } catch (const std::exception& failure) {
    print_diagnostic(failure.what());
  }
  return kExitUnusable;
}

}  // namespace stepscope
