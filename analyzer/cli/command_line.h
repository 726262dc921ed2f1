#pragma once

#include <string>
#include <vector>

namespace stepscope {

// Parses the words after the program's name, runs the command and returns the exit status.
int run_command_line(std::vector<std::string> words);

}  // namespace stepscope
