#include "import/load_run.h"

#include <fmt/format.h>

#include <fstream>

#include "base/error.h"
#include "base/escape.h"
#include "base/process.h"
#include "base/sqlite.h"
#include "base/temporary.h"
#include "import/json_trace.h"
#include "import/look_alikes.h"
#include "import/merge_ranks.h"
#include "import/nsys_reader.h"
#include "import/rank_files.h"
#include "import/text_encoding.h"
#include "import/unpack.h"
#include "model/nvtx_operators.h"
#include "spool/spool.h"
#include "store/recording.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

bool is_sqlite_file(std::string_view head) {
  return head.starts_with(kSqliteSignature);
}

bool is_nsys_report(std::string_view head) {
  return head.starts_with("NVIDIA Tegra Profiler Report");
}

// SQLite and nsys need a real file, not a stream.
void copy_to_file(ByteSource& source, const fs::path& copy, const fs::path& shown_as) {
  std::ofstream out(copy, std::ios::binary);
  std::vector<char> buffer(1 << 20);
  while (const size_t bytes = out ? source.read(buffer) : 0) {
    out.write(buffer.data(), static_cast<std::streamsize>(bytes));
  }
  if (!out.flush()) {
    throw Error(shown_as, fmt::format("cannot be unpacked into {}: {}; TMPDIR chooses the place",
                                      copy.parent_path().string(), errno_text(errno)));
  }
  if (!source.damage().empty()) throw Error(shown_as, "is damaged: " + source.damage());
}

Trace read_sqlite_run(const fs::path& file, const Progress& progress, const fs::path& shown_as) {
  const Database database(file, Database::Mode::kImmutable, shown_as);
  if (is_recording(database)) return read_recording(file, progress, shown_as);
  if (is_nsys_export(database)) return read_nsys_export(file, progress, shown_as);
  throw Error(shown_as, refusal_by_tables(database));
}

Trace read_nsys_report(ByteSource& source, const fs::path& file, bool is_plain_file,
                       const Progress& progress) {
  if (!find_on_path("nsys")) {
    throw Error(file, fmt::format("is an Nsight Systems report, and nsys is not on PATH. Run this "
                                  "and name the result: nsys export --type sqlite --output {} {}",
                                  shell_word(fs::path(file).replace_extension(".sqlite").string()),
                                  shell_word(file.string())));
  }
  // nsys goes by the extension, and may write beside its input.
  const TemporaryFolder folder;
  const fs::path report = folder / "report.nsys-rep";
  const fs::path exported = folder / "report.sqlite";
  if (is_plain_file) {
    fs::create_symlink(fs::absolute(file), report);
  } else {
    copy_to_file(source, report, file);
  }
  report_progress(progress, "Running nsys export", 0);
  const ProcessResult nsys =
      run_process({"nsys", "export", "--type", "sqlite", "--output", exported, report});
  if (nsys.status != 0 || !fs::exists(exported)) {
    constexpr size_t kMostBytesQuoted = 400;
    std::string said = nsys.err.empty() ? nsys.out : nsys.err;
    said.erase(said.find_last_not_of(" \r\n") + 1);
    said.erase(0, said.size() - std::min(said.size(), kMostBytesQuoted));
    std::ranges::replace(said, '\n', ' ');
    throw Error(file, fmt::format("nsys export failed with status {}: {}", nsys.status, said));
  }
  return read_sqlite_run(exported, progress, file);
}

Trace read_any_format(const fs::path& file, const Progress& progress) {
  std::error_code ignored;
  if (is_spool_folder(file)) return read_spool(file, progress);
  if (is_rank_summary(file)) {
    throw Error(
        file, "is a rank's summary, which has no timeline; only report, compare and track read it");
  }
  auto source = std::make_unique<PeekableSource>(open_file_source(file, progress));
  const bool is_plain_file = fs::is_regular_file(file, ignored) && !is_compressed(source->head());
  source = unpack(std::move(source), file);
  if (source->head().empty()) {
    throw Error(file, source->damage().empty() ? "is empty" : "is damaged: " + source->damage());
  }
  if (is_nsys_report(source->head()))
    return read_nsys_report(*source, file, is_plain_file, progress);
  if (is_sqlite_file(source->head())) {
    if (is_plain_file) return read_sqlite_run(file, progress, file);
    const TemporaryFolder folder;
    copy_to_file(*source, folder / "run.sqlite", file);
    return read_sqlite_run(folder / "run.sqlite", progress, file);
  }
  if (starts_like_spool(source->head())) {
    if (is_plain_file) return read_spool(file, progress);
    throw Error(file, "is a spool of Stepscope's collector, which must be a plain file; unpack it");
  }
  const std::string head(source->head());
  source = as_utf8(std::move(source));
  if (could_be_json_trace(source->head())) return read_json_trace(*source, file);
  throw Error(file, refusal_by_first_bytes(head));
}

}  // namespace

Trace load_run(const fs::path& file, const Progress& progress) {
  if (is_rank_folder(file)) return merge_rank_traces(file, progress);
  Trace trace = read_any_format(finish_interrupted_recording(file, progress), progress);
  read_nvtx_operators(trace);
  return trace;
}

}  // namespace stepscope
