#include "client/cli/import/imported_enums.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "client/cli/import/remedy.h"
#include "client/cli/table_sql.h"

namespace orrery::cli {
namespace {

constexpr int kMaxRenamingAttempts = 100;

}  // namespace

void ImportedEnums::Refresh(const ImportedTable& table) {
  for (const auto& [source, target] : table.CopiedColumns()) {
    const std::string sql_name(absl::StripSuffix(target->enum_sql, "[]"));
    const std::optional<Names> parts = SplitAtDots(sql_name);
    if (source->enum_type && parts && !parts->empty() &&
        SameName(parts->back(), source->enum_type->name)) {
      Update(*source->enum_type, sql_name);
      adopted_.try_emplace(absl::AsciiStrToLower(parts->back()),
                           Adopted{sql_name, source->enum_type->labels});
    }
  }
}

ColumnDescription ImportedEnums::Propose(const ImportedTable& table,
                                         const sources::ResultColumn& column) {
  ColumnDescription proposed = ProposedColumn(column);
  if (!column.enum_type) {
    return proposed;
  }
  const sources::SourceEnum& source = *column.enum_type;
  const std::string& schema = table.target.schema;
  const std::string sql_name =
      (schema == kDefaultSchema ? "" : QuoteName(schema) + ".") + QuoteName(source.name);
  const auto [entry, is_first] =
      adopted_.try_emplace(absl::AsciiStrToLower(source.name), Adopted{sql_name, source.labels});
  // A namesake from another of the source's schemas needs a schema of its own here too.
  const bool is_namesake = entry->second.labels != source.labels;
  if (is_namesake && SameName(entry->second.sql_name, sql_name)) {
    Fail(ErrorCode::kAlreadyExists,
         "The source has two enums called \"{}\". Print the tables with --dry-run, one at a time, "
         "give {}.{} a type of its own, and create them before importing.",
         source.name, table.label, column.name);
  }
  if (is_first || is_namesake) {
    Update(source, sql_name);
  }
  proposed.enum_sql =
      (is_namesake ? sql_name : entry->second.sql_name) + (proposed.type.is_array() ? "[]" : "");
  return proposed;
}

void ImportedEnums::Update(const sources::SourceEnum& source, const std::string& sql_name) {
  if (!updated_.emplace(absl::AsciiStrToLower(sql_name), source.labels).second) {
    return;
  }
  const std::optional<Names> stored = StoredLabels(sql_name);
  if (!stored) {
    Names quoted(source.labels.size());
    std::ranges::transform(source.labels, quoted.begin(), QuoteText);
    Define(fmt::format("CREATE TYPE {} AS ENUM ({})", sql_name, fmt::join(quoted, ", ")));
    return;
  }
  const std::set<std::string> known(stored->begin(), stored->end());
  auto previous = stored->begin();
  for (std::size_t i = 0; i < source.labels.size(); ++i) {
    const std::string& label = source.labels[i];
    if (!known.contains(label)) {
      const std::string place =
          i > 0 ? " AFTER " + QuoteText(source.labels[i - 1])
                : (stored->empty() ? "" : " BEFORE " + QuoteText(stored->front()));
      Define(fmt::format("ALTER TYPE {} ADD VALUE {}{}", sql_name, QuoteText(label), place));
    } else if (previous = std::find(previous, stored->end(), label); previous == stored->end()) {
      std::string rename;
      int number = 0;
      do {
        rename = fmt::format("ALTER TYPE {} RENAME TO {}", sql_name,
                             QuoteName(fmt::format("{}_{}", source.name, ++number)));
      } while (number < kMaxRenamingAttempts && session_->Try(rename));
      Stop(ErrorCode::kAlreadyExists,
           fmt::format("The type {} exists, with its labels in another order than the source's. "
                       "Rename it, so that the source's can take its place:",
                       sql_name),
           {SqlThenImport(command_, rename)});
    }
  }
}

std::optional<Names> ImportedEnums::StoredLabels(const std::string& sql_name) const {
  const std::string query = fmt::format(
      "SELECT label FROM unnest(enum_range(NULL::{})) AS labels (label) ORDER BY labels.label",
      sql_name);
  if (session_ == nullptr || session_->Try(query)) {
    return std::nullopt;
  }
  Names labels;
  for (const Names& row : session_->Rows(query)) {
    labels.push_back(row.front());
  }
  return labels;
}

void ImportedEnums::Define(const std::string& sql) const {
  if (session_ != nullptr) {
    session_->Define(sql);
  } else {
    PrintStatement(sql);
  }
}

}  // namespace orrery::cli
