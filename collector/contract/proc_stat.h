#pragma once

#include <fstream>
#include <sstream>
#include <string>

namespace stepscope::job {

// The fields of a process's or a thread's `stat` in /proc from its state on, or none if it is gone.
// The name before them may hold any character.
inline std::istringstream stat_fields_in(const std::string& proc_folder) {
  std::string status;
  std::getline(std::ifstream(proc_folder + "/stat"), status, '\0');
  return std::istringstream(status.substr(status.rfind(')') + 1));
}

}  // namespace stepscope::job
