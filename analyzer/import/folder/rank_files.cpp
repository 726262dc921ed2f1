#include "import/folder/rank_files.h"
#include "contract/watch_files.h"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/regex.h"
#include "base/sqlite.h"
#include "base/utf8.h"
#include "import/folder/sibling_files.h"
#include "import/formats.h"
#include "import/spool/spool.h"
#include "import/spool/spool_folder.h"
#include "import/stream/unpack.h"

namespace stepscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

// The name counts too, so that a rank whose file is empty or garbled is not passed over in silence.
bool could_be_a_rank(const fs::path& file) {
  static const Regex trace_name(
      R"(\.(db|sqlite3?|json|nsys-rep|summary|xplane\.pb|tracy)(\.(gz|xz|zst))*$)",
      Regex::Case::kIgnore);
  static const Regex other_name(
      R"(\.(log|txt|out|err|tar|memory_profile\.json)(\.(gz|xz|zst))*$|\.tgz$)");
  static const Regex seldom_a_trace(R"(\.(csv|pb)(\.(gz|xz|zst))*$)");
  const std::string name = file.filename();
  if (other_name.found_in(name)) return false;
  if (trace_name.found_in(name)) return true;
  const std::string head = first_bytes_of(file, kRankSummaryMark.size());
  if (head == kRankSummaryMark || head.starts_with(kSqliteSignature)) return true;
  if (is_compressed(head) && !seldom_a_trace.found_in(name)) return true;
  try {
    InputFile opened(file, {});
    return format_of(opened, Resemblance::kClear) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  if (failure) throw Error(folder, "cannot be read: " + failure.message());
  return entries;
}

void add_entries(const fs::path& folder, std::set<fs::path>& files,
                 std::vector<fs::path>& subfolders) {
  for (const fs::path& entry : visible_entries(folder)) {
    std::error_code ignored;
    if (is_rank_folder(entry)) {
      subfolders.push_back(entry);
    } else if (is_spool_folder(entry) ||
               (!fs::is_other(entry, ignored) && could_be_a_rank(entry))) {
      files.insert(entry);
    }
  }
}

// Longer numbers are times or process ids.
std::optional<int64_t> leading_rank(std::string_view text) {
  constexpr ptrdiff_t kMostDigits = 6;
  uint32_t rank = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rank);
  if (error != std::errc() || end - text.data() > kMostDigits) return std::nullopt;
  return rank;
}

std::optional<int64_t> rank_after(std::string_view word, std::string_view name) {
  for (size_t at = name.rfind(word); at != std::string_view::npos;
       at = at == 0 ? std::string_view::npos : name.rfind(word, at - 1)) {
    std::string_view rest = name.substr(at + word.size());
    if (rest.find_first_of("_-= ") == 0) rest.remove_prefix(1);
    const std::string_view before = name.substr(0, at);
    const bool is_local = before.ends_with("local") || before.ends_with("local_");
    if (const auto rank = leading_rank(rest); rank && !is_local) return rank;
  }
  return std::nullopt;
}

}  // namespace

std::string natural_key(std::string_view name) {
  constexpr size_t kWidth = 24;
  std::string key;
  while (!name.empty()) {
    const size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    if (digits > 0) key.append(kWidth - std::min(digits, kWidth), '0');
    const size_t length = std::max<size_t>(digits, 1);
    key += name.substr(0, length);
    name.remove_prefix(length);
  }
  return key;
}

std::optional<TimeInName> time_in_name(const std::string& name) {
  // PyTorch counts in milliseconds or nanoseconds, by version.
  static const Regex tensorboard(R"(^(.*)\.(\d{10})(\d*)\.pt\.trace\.json)");
  static const Regex xprof(R"((\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d\d)[/_](.*))");
  if (const auto parts = tensorboard.groups_in(name); !parts.empty())
    return TimeInName{parts[0], std::stod(parts[1] + "." + parts[2])};
  const std::vector<std::string> parts = xprof.groups_in(name);
  if (parts.empty()) return std::nullopt;
  std::tm time{.tm_sec = std::stoi(parts[5]),
               .tm_min = std::stoi(parts[4]),
               .tm_hour = std::stoi(parts[3]),
               .tm_mday = std::stoi(parts[2]),
               .tm_mon = std::stoi(parts[1]) - 1,
               .tm_year = std::stoi(parts[0]) - 1900};
  return TimeInName{parts[6], static_cast<double>(timegm(&time))};
}

bool is_rank_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && !is_spool_folder(path);
}

std::set<fs::path> rank_entries_of(const fs::path& folder) {
  constexpr int kDeepestLevel = 3;  // JAX writes into plugins/profile/DATE.
  std::set<fs::path> paths;
  std::vector<fs::path> folders{folder};
  for (int level = 0; level <= kDeepestLevel && paths.empty(); ++level) {
    std::vector<fs::path> below;
    for (const fs::path& each : folders) add_entries(each, paths, below);
    folders = std::move(below);
  }
  return paths;
}

RankFile lone_file(const fs::path& run) {
  const fs::path spool = spool_folder_of(run);
  const bool is_unfinished = is_spool_folder(spool) && awaits_recording(spool, run);
  if (is_unfinished || is_spool_folder(run))
    return {is_unfinished ? spool : run, run.filename(), -1};
  return {run, run.filename()};
}

std::vector<RankFile> list_rank_files(const fs::path& folder) {
  if (!is_rank_folder(folder)) return {lone_file(folder)};
  std::error_code unreadable;
  if (fs::exists(folder / kWatchFolderMark, unreadable)) {
    throw Error(folder,
                "is a watched job, which only report, view and export read; name a capture in it");
  }
  if (fs::exists(folder / ".." / kWatchFolderMark, unreadable) &&
      fs::exists(folder / kStatusFileName, unreadable))
    throw Error(folder, "is one process of a watched job; name the job's folder, or one capture");
  std::set<fs::path> paths = rank_entries_of(folder);
  if (paths.empty()) throw Error(folder, "is a folder with no recording, trace or summary in it");

  std::multimap<std::string, RankFile> sorted;
  for (const fs::path& path : std::set(paths)) {
    if (!is_spool_folder(path)) continue;
    for (const SpooledRank& live : ranks_being_recorded(path)) {
      paths.erase(path);
      paths.erase(live.recording);  // An earlier job's, which this one is to replace.
      const std::string name = live.recording.lexically_relative(folder);
      sorted.emplace(natural_key(name), RankFile{path, name, live.rank});
    }
  }
  for (auto& [path, companions] : one_source_for_each_process(paths)) {
    const std::string name = path.lexically_relative(folder);
    sorted.emplace(natural_key(name), RankFile{path, name, std::nullopt, std::move(companions)});
  }
  std::vector<RankFile> files;
  files.reserve(sorted.size());
  for (auto& [key, file] : sorted) files.push_back(std::move(file));
  std::ranges::stable_sort(files, std::greater(), [](const RankFile& file) {
    return time_in_name(file.name).value_or(TimeInName()).unix_s;
  });
  return files;
}

std::optional<int64_t> rank_in_name(std::string_view name) {
  const std::string lower = ascii_lowercase(name);
  for (const std::string_view word : {"rank", "worker"}) {
    if (const auto rank = rank_after(word, lower)) return rank;
  }
  const std::string_view stem = name.substr(0, name.find_first_of("./"));
  return stem.find_first_not_of(kDigits) == std::string_view::npos ? leading_rank(stem)
                                                                   : std::nullopt;
}

Progress progress_within(const Progress& progress, size_t file, size_t files) {
  return [&progress, file, files](std::string_view, double fraction) {
    report_progress(progress, "Reading ranks",
                    (static_cast<double>(file) + fraction) / static_cast<double>(files));
  };
}

bool is_rank_summary(const fs::path& file) {
  return first_bytes_of(file, kRankSummaryMark.size()) == kRankSummaryMark;
}

}  // namespace stepscope
