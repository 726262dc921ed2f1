#include "api/sql/sql_functions.h"

#include <sqlite3.h>

#include <algorithm>
#include <unordered_map>

#include "base/quantile.h"
#include "model/names/kernel_class.h"
#include "model/names/kernel_name.h"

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

const SqlFacts& facts_of(sqlite3_context* context) {
  return *static_cast<const SqlFacts*>(sqlite3_user_data(context));
}

void sql_step_at(sqlite3_context* context, sqlite3_value** arguments) {
  const Steps& steps = facts_of(context).steps;
  const int64_t pid = sqlite3_value_int64(arguments[0]);
  const int64_t time_ns = sqlite3_value_int64(arguments[1]);
  const auto after = std::ranges::upper_bound(
      steps.items, std::pair(pid, time_ns), {},
      [](const Step& step) { return std::pair(step.pid, step.host_start_ns); });
  if (after != steps.items.begin() && after[-1].pid == pid && time_ns < after[-1].host_end_ns) {
    sqlite3_result_int64(context, sql_step_number(steps, after[-1]));
  }
}

// The innermost operator around the call with this pid, tid and start. Null if there is none.
const Range* operator_of_call(const SqlFacts& facts, sqlite3_value** arguments) {
  if (!facts.trace || !facts.launches) return nullptr;
  const Trace& trace = *facts.trace;
  const Thread thread{sqlite3_value_int64(arguments[0]), sqlite3_value_int64(arguments[1])};
  const int64_t start_ns = sqlite3_value_int64(arguments[2]);
  for (const Call& call : std::ranges::equal_range(trace.calls, start_ns, {}, &Call::start_ns)) {
    if (trace.threads[call.thread] != thread) continue;
    const Index op = facts.launches->origin_of_call(&call - trace.calls.data()).op;
    return op == kNoIndex ? nullptr : &trace.ranges[op];
  }
  return nullptr;
}

StringId operator_name(const Trace&, const Range& op) {
  return op.name;
}

StringId operator_shapes(const Trace& trace, const Range& op) {
  return op.detail == kNoIndex ? kEmptyString : trace.range_details[op.detail].shapes;
}

template <StringId (*kTextOf)(const Trace&, const Range&)>
void sql_operator_text(sqlite3_context* context, sqlite3_value** arguments) {
  const SqlFacts& facts = facts_of(context);
  const Range* const op = operator_of_call(facts, arguments);
  if (op == nullptr || !facts.trace) return;
  const std::string_view text = facts.trace->strings[kTextOf(*facts.trace, *op)];
  if (!text.empty())
    sqlite3_result_text64(context, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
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

void add_sql_functions(const Database& database, SqlFacts& facts) {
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
  const auto add_fact_function = [&](const char* name, int arguments, auto body) {
    check(sqlite3_create_function(database.handle(), name, arguments, SQLITE_UTF8, &facts, body,
                                  nullptr, nullptr));
  };
  add_fact_function("step_at", 2, guarded_sql_function<sql_step_at>);
  add_fact_function("operator_of", 3, guarded_sql_function<sql_operator_text<operator_name>>);
  add_fact_function("shapes_of", 3, guarded_sql_function<sql_operator_text<operator_shapes>>);
  check(sqlite3_create_function(database.handle(), "median", 1, SQLITE_UTF8, nullptr, nullptr,
                                guarded_sql_function<sql_median_add>, sql_median_finish));
}

}  // namespace stepscope
