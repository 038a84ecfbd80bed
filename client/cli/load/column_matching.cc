#include "client/cli/load/column_matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "client/sources/column_names.h"
#include "client/sources/values/value_reader.h"
#include "proto/types/error.h"

namespace orrery::cli {

std::vector<std::string> ColumnNamesOf(const TableDescription& table) {
  std::vector<std::string> names(table.columns.size());
  std::ranges::transform(table.columns, names.begin(), &ColumnDescription::name);
  return names;
}

std::vector<std::size_t> ChooseColumns(const sources::Source& source,
                                       const std::vector<std::string>& wanted) {
  const std::vector<sources::SourceColumn>& columns = source.columns();
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &sources::SourceColumn::name);
  const sources::ColumnNames finder(names);
  std::vector<std::size_t> chosen(wanted.empty() ? columns.size() : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  for (const std::string& name : wanted) {
    const std::optional<std::size_t> position = finder.Find(name);
    if (!position) {
      Fail(ErrorCode::kNotFound, "{} has no column \"{}\", which --columns names. It has: {}.",
           source.name(), name, fmt::join(names, ", "));
    }
    chosen.push_back(*position);
  }
  for (const std::size_t position : chosen) {
    if (!columns[position].refusal.empty()) {
      Fail(ErrorCode::kUnsupported,
           "{}: Column \"{}\" {}, which is not supported. Name the other columns with --columns.",
           source.name(), names[position], columns[position].refusal);
    }
  }
  return chosen;
}

std::vector<sources::ColumnRequest> MatchColumns(const sources::Source& source,
                                                 const std::vector<std::string>& wanted,
                                                 const TableDescription& table) {
  const std::vector<std::string> names = ColumnNamesOf(table);
  const sources::ColumnNames finder(names);
  const std::vector<std::size_t> chosen = ChooseColumns(source, wanted);
  const auto find = [&](std::size_t position) {
    return finder.Find(source.columns()[position].name);
  };
  std::map<std::size_t, std::size_t> position_of_column;
  for (const std::size_t position : chosen) {
    const std::string& heading = source.columns()[position].name;
    const std::optional<std::size_t> column = find(position);
    if (!column) {
      const bool some_match =
          std::ranges::any_of(chosen, [&](auto i) { return find(i).has_value(); });
      Fail(ErrorCode::kInvalidArgument,
           "{} has a column {}, which table \"{}\" lacks. The table has: {}. {}", source.name(),
           sources::Quoted(heading), table.name, fmt::join(names, ", "),
           some_match || source.line_word() != "line"
               ? "Rename it, or name the columns to load with --columns."
               : "If the file has no header, pass --no-header; if it is split wrongly, "
                 "--delimiter.");
    }
    if (!position_of_column.emplace(*column, position).second) {
      Fail(ErrorCode::kInvalidArgument, "{} has the column \"{}\" twice.", source.name(),
           names[*column]);
    }
  }
  std::vector<sources::ColumnRequest> requests;
  for (const auto& [index, position] : position_of_column) {
    const ColumnDescription& column = table.columns[index];
    requests.push_back({position, column.name, column.type, column.nullable});
  }
  return requests;
}

}  // namespace orrery::cli
