#include "summary/report_format.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "analysis/overview.h"
#include "base/command_text.h"
#include "base/error.h"
#include "base/json.h"
#include "model/collective_names.h"
#include "summary/old_summary.h"
#include "summary/packing.h"
#include "summary/report_fields.h"
#include "summary/summary_format.h"

namespace stepscope {
namespace {

struct IgnoreField {
  void operator()(std::string_view /*key*/, const auto& /*field*/) const {}
};

template <typename Value>
concept Record = requires(Value& value, IgnoreField ignore) { each_field(value, ignore); };

template <typename Value>
concept Records = Record<typename Value::value_type> && std::ranges::range<Value>;

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;

// Lists are stored by column, and a column of one value as that value, which makes the steps of a
// long run quick to read.
template <typename Value>
Json written(const Value& value) {
  if constexpr (Record<Value>) {
    Json json;
    each_field(value, [&](std::string_view key, const auto& field) {
      json[std::string(key)] = written(field);
    });
    return json;
  } else if constexpr (Records<Value>) {
    Json json{{"rows", value.size()}};
    for (const auto& row : value) {
      each_field(row, [&](std::string_view key, const auto& field) {
        json[std::string(key)].push_back(written(field));
      });
    }
    for (Json& column : json) {
      if (column.is_array() &&
          std::count(column.begin(), column.end(), column[0]) == std::ssize(column)) {
        column = Json::array({column[0]});
      }
    }
    return json;
  } else if constexpr (Optional<Value>) {
    return value ? written(*value) : Json();
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else {
    return value;
  }
}

template <typename Value>
void read_into(const Json& json, Value& value);

template <typename Row>
void read_columns(const Json& json, std::vector<Row>& rows) {
  std::vector<const Json*> columns;
  size_t longest = 0;
  Row blank;
  each_field(blank, [&](std::string_view key, const auto&) {
    const auto found = json.find(std::string(key));
    columns.push_back(found == json.end() ? nullptr : &*found);
    if (columns.back()) longest = std::max(longest, found->size());
  });
  rows.resize(std::min(json.at("rows").get<size_t>(), longest));
  for (size_t row = 0; row < rows.size(); ++row) {
    size_t next = 0;
    each_field(rows[row], [&](std::string_view, auto& field) {
      if (const Json* column = columns[next++])
        read_into(column->at(column->size() == 1 ? 0 : row), field);
    });
  }
}

// A field that an older program did not write keeps its default.
template <typename Value>
void read_into(const Json& json, Value& value) {
  if constexpr (Record<Value>) {
    each_field(value, [&](std::string_view key, auto& field) {
      if (const auto found = json.find(std::string(key)); found != json.end())
        read_into(*found, field);
    });
  } else if constexpr (Records<Value>) {
    read_columns(json, value);
  } else if constexpr (Optional<Value>) {
    if (!json.is_null()) read_into(json, value.emplace());
  } else if constexpr (std::same_as<Value, StepPhase>) {
    for (const StepPhase phase : {StepPhase::kWarmup, StepPhase::kSteady, StepPhase::kPartial}) {
      if (json.get_ref<const std::string&>() == name_of(phase)) value = phase;
    }
  } else if constexpr (std::same_as<Value, StepKind>) {
    value = step_kind_named(json.get_ref<const std::string&>());
  } else if constexpr (std::same_as<Value, CollectiveOperation>) {
    value = collective_operation_in(json.get_ref<const std::string&>());
  } else {
    json.get_to(value);
  }
}

// What follows from the rest is worked out anew, so old summaries are read by today's rules.
void complete(Report& report, FactsByName& known_names) {
  for (ReportKernel& kernel : report.kernels) {
    const auto [named, added] = known_names.try_emplace(kernel.name);
    if (added) named->second = facts_from_name(kernel.name);
    kernel.short_name = named->second.short_name;
    kernel.kernel_class = named->second.kernel_class;
  }
  for (Finding& finding : report.findings)
    finding.ncu_command = masked_command(finding.ncu_command);
  MeanStep mean =
      report.has_steps() ? report.mean_of_steps() : mean_step_of({&report.overview}, {});
  mean.own_code = std::move(report.overview.own_code);
  note_sharing(report.overview.shared_ns, mean);
  report.overview = std::move(mean);
}

}  // namespace

std::string encode_rank_summary(const Report& summary) {
  Json json{{"format_version", kRankSummaryFormatVersion}};
  json.update(written(summary));
  return std::string(kRankSummaryMark) +
         pack_text(dump_json(json, -1) + "\n" + summary_to_json(summary.run) + "\n");
}

Report decode_rank_summary(std::string_view bytes, const std::filesystem::path& source,
                           FactsByName& known_names) {
  const std::string text = unpack_text(
      bytes.substr(std::min(bytes.size(), kRankSummaryMark.size())), source, "the summary");
  const size_t first_line_end = std::min(text.find('\n'), text.size());
  const Json json = parse_json(std::string_view(text).substr(0, first_line_end), source);
  Report summary;
  try {
    const auto version = json.at("format_version").get<int64_t>();
    if (version > kRankSummaryFormatVersion) {
      throw Error(source, fmt::format("is a summary of format {}, and this Stepscope reads up to "
                                      "{}: install a newer one",
                                      version, kRankSummaryFormatVersion));
    }
    read_into(json, summary);
  } catch (const Json::exception& error) {
    throw Error(source, fmt::format("is a damaged summary: {}", error.what()));
  }
  summary.run = decode_summary(std::string_view(text).substr(first_line_end), source, known_names);
  if (!json.contains("operations")) upgrade_old_summary(summary);
  if (!summary.collective_log.refers_within(summary.collectives.size()))
    throw Error(source, "is a damaged summary: its collectives do not add up");
  complete(summary, known_names);
  return summary;
}

}  // namespace stepscope
