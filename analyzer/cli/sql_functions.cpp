#include "cli/sql_functions.h"

#include <sqlite3.h>

#include <algorithm>
#include <unordered_map>

#include "analysis/kernel_class.h"
#include "analysis/kernel_name.h"
#include "base/quantile.h"

namespace stepscope {
namespace {

// No exception may pass through SQLite.
template <void (*kBody)(sqlite3_context*, sqlite3_value**)>
void guarded_sql_function(sqlite3_context* context, int count, sqlite3_value** arguments) {
  const auto is_null = [](sqlite3_value* value) {
    return sqlite3_value_type(value) == SQLITE_NULL;
  };
  try {
    if (std::none_of(arguments, arguments + count, is_null)) kBody(context, arguments);
  } catch (const std::exception& failure) {
    sqlite3_result_error(context, failure.what(), -1);
  }
}

void sql_step_at(sqlite3_context* context, sqlite3_value** arguments) {
  const auto& steps = *static_cast<const Steps*>(sqlite3_user_data(context));
  const int64_t pid = sqlite3_value_int64(arguments[0]);
  const int64_t time_ns = sqlite3_value_int64(arguments[1]);
  const auto after = std::ranges::upper_bound(
      steps.items, std::pair(pid, time_ns), {},
      [](const Step& step) { return std::pair(step.pid, step.host_start_ns); });
  if (after != steps.items.begin() && after[-1].pid == pid && time_ns < after[-1].host_end_ns) {
    sqlite3_result_int64(context, sql_step_number(steps, after[-1]));
  }
}

// Working a name out is slow, and a few hundred names repeat over millions of rows.
struct NameFunction {
  std::string (*work_out)(std::string_view);
  std::unordered_map<std::string, std::string> answers;
};

void sql_name_function(sqlite3_context* context, sqlite3_value** arguments) {
  auto& function = *static_cast<NameFunction*>(sqlite3_user_data(context));
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(arguments[0]));
  const auto [entry, added] = function.answers.try_emplace(text ? text : "");
  if (added) entry->second = function.work_out(entry->first);
  sqlite3_result_text(context, entry->second.c_str(), -1, SQLITE_STATIC);
}

// SQLite gives each group zeroed bytes, which here hold a pointer.
using MedianValues = std::vector<double>*;

void sql_median_add(sqlite3_context* context, sqlite3_value** arguments) {
  auto* values = static_cast<MedianValues*>(sqlite3_aggregate_context(context, sizeof(void*)));
  if (!values) throw std::bad_alloc();
  if (!*values) *values = new std::vector<double>;
  (*values)->push_back(sqlite3_value_double(arguments[0]));
}

void sql_median_finish(sqlite3_context* context) {
  auto* stored = static_cast<MedianValues*>(sqlite3_aggregate_context(context, 0));
  const std::unique_ptr<std::vector<double>> values(stored ? *stored : nullptr);
  if (values) sqlite3_result_double(context, median(std::move(*values)));
}

}  // namespace

int64_t sql_step_number(const Steps& steps, const Step& step) {
  return &step - steps.items.data();
}

void add_sql_functions(const Database& database, const Steps& steps) {
  const auto check = [&](int status) {
    if (status != SQLITE_OK) database.throw_last_error();
  };
  const auto add_name_function = [&](const char* name, std::string (*work_out)(std::string_view)) {
    check(sqlite3_create_function_v2(
        database.handle(), name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, new NameFunction{work_out},
        guarded_sql_function<sql_name_function>, nullptr, nullptr,
        [](void* function) { delete static_cast<NameFunction*>(function); }));
  };
  add_name_function("short_name", short_kernel_name);
  add_name_function("kernel_class", [](std::string_view name) {
    return std::string(name_of(kernel_class_of(name)));
  });
  check(sqlite3_create_function(database.handle(), "step_at", 2, SQLITE_UTF8,
                                const_cast<Steps*>(&steps), guarded_sql_function<sql_step_at>,
                                nullptr, nullptr));
  check(sqlite3_create_function(database.handle(), "median", 1, SQLITE_UTF8, nullptr, nullptr,
                                guarded_sql_function<sql_median_add>, sql_median_finish));
}

}  // namespace stepscope
