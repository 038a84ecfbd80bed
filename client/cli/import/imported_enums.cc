#include "client/cli/import/imported_enums.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "client/cli/load/column_matching.h"
#include "client/cli/table_sql.h"
#include "client/sources/column_names.h"
#include "proto/types/array.h"
#include "proto/types/enum_type.h"
#include "proto/types/error.h"

namespace orrery::cli {
namespace {

using Labels = std::vector<std::string>;

std::string QuotedLabel(const std::string& label) {
  return "'" + absl::StrReplaceAll(label, {{"'", "''"}}) + "'";
}

/// Nothing if there is no such type.
std::optional<Labels> StoredLabels(const Connection& connection, const std::string& name) {
  try {
    const std::string sql = fmt::format("SELECT enum_range(NULL::{})", QuoteName(name));
    const Batch row = connection.client().Execute(sql, connection.query_options()).ReadAll();
    const Column labels = Flatten(row.columns.front()).elements;
    return Labels(labels.values<std::string_view>().begin(),
                  labels.values<std::string_view>().end());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound && error.code() != ErrorCode::kUnsupported) {
      throw;
    }
    return std::nullopt;
  }
}

bool HasEnum(const Connection& connection, const TableDescription& table,
             const ColumnDescription& column, const std::string& name) {
  QueryOptions options = connection.query_options();
  options.parameters = {Value::Text(table.schema), Value::Text(table.name),
                        Value::Text(column.name),
                        Value::Text((column.type.is_array() ? "_" : "") + name)};
  return connection.client()
             .Execute(
                 "SELECT 1 FROM information_schema.columns WHERE table_schema = $1 AND table_name "
                 "= "
                 "$2 AND column_name = $3 AND lower(udt_name) = lower($4)",
                 options)
             .ReadAll()
             .row_count > 0;
}

void AddEnumStatements(const sources::SourceEnum& source, const std::optional<Labels>& stored,
                       std::vector<std::string>& statements) {
  const std::string name = QuoteName(source.name);
  if (!stored) {
    Labels quoted(source.labels.size());
    std::ranges::transform(source.labels, quoted.begin(), QuotedLabel);
    statements.push_back(fmt::format("CREATE TYPE {} AS ENUM ({})", name, fmt::join(quoted, ", ")));
    return;
  }
  const std::set<std::string> known(stored->begin(), stored->end());
  auto previous = stored->begin();
  for (std::size_t i = 0; i < source.labels.size(); ++i) {
    const std::string& label = source.labels[i];
    if (!known.contains(label)) {
      const std::string place =
          i > 0 ? " AFTER " + QuotedLabel(source.labels[i - 1])
                : (stored->empty() ? "" : " BEFORE " + QuotedLabel(stored->front()));
      statements.push_back(fmt::format("ALTER TYPE {} ADD VALUE IF NOT EXISTS {}{}", name,
                                       QuotedLabel(label), place));
    } else if (previous = std::find(previous, stored->end(), label); previous == stored->end()) {
      Fail(ErrorCode::kAlreadyExists,
           "The type \"{}\" exists, with its labels in another order than the source's. Rename it, "
           "or import into another schema with --into.",
           source.name);
    }
  }
}

}  // namespace

std::vector<std::string> AdoptEnums(const Connection* connection,
                                    std::vector<TableDescription>& existing,
                                    std::vector<ImportedTable>& tables) {
  std::vector<std::string> statements;
  std::map<std::string, Labels> adopted;
  const auto adopt = [&](const sources::SourceEnum& source, Type& type) {
    const auto [entry, is_first] =
        adopted.emplace(absl::AsciiStrToLower(source.name), source.labels);
    if (is_first) {
      AddEnumStatements(
          source, connection != nullptr ? StoredLabels(*connection, source.name) : std::nullopt,
          statements);
    }
    // A namesake from another of the source's schemas stays text.
    if (entry->second == source.labels) {
      const Type element =
          EnumType::Make(0, QuoteName(source.name), EnumType::ValuesFor(source.labels));
      type = type.is_array() ? Type::ArrayOf(element) : element;
    }
  };
  for (ImportedTable& table : tables) {
    const auto target = std::ranges::find_if(existing, [&](const TableDescription& other) {
      return absl::EqualsIgnoreCase(other.name, table.source.name);
    });
    for (sources::ResultColumn& column : table.columns) {
      if (!column.enum_type) {
        continue;
      }
      if (target == existing.end()) {
        adopt(*column.enum_type, *column.type);
      } else if (const auto own = sources::ColumnNames(ColumnNamesOf(*target)).Find(column.name);
                 own &&
                 HasEnum(*connection, *target, target->columns[*own], column.enum_type->name)) {
        adopt(*column.enum_type, target->columns[*own].type);
      }
    }
  }
  return statements;
}

}  // namespace orrery::cli
