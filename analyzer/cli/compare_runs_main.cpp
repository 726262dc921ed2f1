#include "cli/command_line.h"

int main(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  words.front() = "compare";
  return stepscope::run_command_line(std::move(words));
}
