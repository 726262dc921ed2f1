#include "cli/output_guard.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sqlite.h"
#include "base/temporary.h"
#include "store/recording.h"

namespace stepscope {
namespace {

bool is_original_database(const std::filesystem::path& file) {
  if (first_bytes_of(file, kSqliteSignature.size()) != kSqliteSignature) return false;
  try {
    const Database database(file, Database::Mode::kImmutable);
    return !is_recording(database) ||
           database.query_integer("SELECT tool = 'stepscope' FROM capture") != 0;
  } catch (const Error&) {
    return true;  // Damaged, but perhaps worth rescuing.
  }
}

}  // namespace

void guard_output(const std::filesystem::path& input, const std::filesystem::path& output,
                  bool force) {
  if (output.empty()) throw Error("-o needs the name of a file");
  std::error_code ignored;
  if (std::filesystem::equivalent(input, output, ignored)) {
    throw Error(output, "is the input; name another file with -o");
  }
  for (auto folder = std::filesystem::weakly_canonical(std::filesystem::absolute(output), ignored)
                         .parent_path();
       folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::filesystem::equivalent(input, folder, ignored)) {
      throw Error(output, "lies in the input folder; name another place with -o");
    }
  }
  const PendingFile writable(output);
  if (!force && is_original_database(output)) {
    throw Error(output, "holds a recording or another database; add --force to replace it");
  }
}

}  // namespace stepscope
