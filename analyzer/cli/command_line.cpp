#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/temporary.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/help.h"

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
  if (argument.names.starts_with('-') && !argument.value_name.ends_with("..."))
    option->allow_extra_args(false);
  return option;
}

void declare_arguments(CLI::App& parser, const CommandSpec& spec) {
  for (const Argument& argument : spec.arguments) {
    CLI::Option* option = std::visit(
        [&](auto* target) { return declare_target(parser, argument, target); }, argument.target);
    option->required(argument.required);
    if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
  }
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

Error usage_error(const CLI::ParseError& failure, const CLI::App& root,
                  const DeclaredCommand* chosen) {
  const std::string name = chosen ? chosen->spec.name : "";
  const std::vector<std::string> extras = root.remaining(/*recurse=*/true);
  std::string cause = failure.what();
  if (!extras.empty()) {
    const bool wants_command = !commands_within(name).empty();
    const char* kind = extras[0].starts_with('-') ? "option"
                       : wants_command            ? "command"
                                                  : "argument";
    cause = std::string("unexpected ") + kind + " '" + extras[0] + "'";
  }
  return Error(cause + " (see 'stepscope " + name + (chosen ? " " : "") + "--help')");
}

int parse_and_run(std::vector<std::string> words) {
  CLI::App root;
  root.set_version_flag("--version", "stepscope " + std::string(version()));
  const std::vector<DeclaredCommand> commands = declare_commands(root);
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back.
    root.parse(words);
  } catch (const CLI::CallForVersion& request) {
    return root.exit(request);
  } catch (const CLI::CallForHelp&) {
    const DeclaredCommand* chosen = chosen_command(commands);
    print_result(help_text(chosen ? chosen->spec.name : "", Terminal::of(stdout)));
    return kExitDone;
  } catch (const CLI::ParseError& failure) {
    throw usage_error(failure, root, chosen_command(commands));
  }
  const DeclaredCommand* chosen = chosen_command(commands);
  if (!chosen) {
    std::fputs(help_text("", Terminal::of(stderr)).c_str(), stderr);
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
