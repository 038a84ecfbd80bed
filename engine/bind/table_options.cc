#include "engine/bind/table_options.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "engine/bind/catalog_names.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {

ast::Names ListedNames(const ast::TableOption& option) {
  ast::Names names(1, {"", option.name.position});
  bool quoted = false;
  for (std::size_t index = 0; index < option.value.size(); ++index) {
    const char character = option.value[index];
    if (character == ',' && !quoted) {
      names.push_back({"", option.name.position});
    } else if (character != '"') {
      names.back().text += character;
    } else {
      quoted = !quoted;
      if (quoted && index > 0 && option.value[index - 1] == '"') {
        names.back().text += character;
      }
    }
  }
  for (ast::Name& name : names) {
    absl::StripAsciiWhitespace(&name.text);
  }
  return names;
}

TableOptions SortOptions(const std::vector<ast::TableOption>& written) {
  const std::vector<std::string> known = {"sort_key", "time_key", "parent", "retention"};
  TableOptions options;
  const std::array slots = {&options.sort_key, &options.time_key, &options.parent,
                            &options.retention};
  const ast::TableOption* placing = nullptr;
  for (const ast::TableOption& option : written) {
    const ast::Name& name = option.name;
    const auto found = std::ranges::find(known, LowerCase(name.text));
    if (found == known.end()) {
      Reject(name.position,
             "There is no table option \"{}\".{} The options are sort_key, time_key, parent and "
             "retention.",
             name.text, Suggestion(name.text, known));
    }
    if (std::exchange(*slots[found - known.begin()], &option) != nullptr) {
      Reject(name.position, "The option {} is given twice.", name.text);
    }
    if (&option != options.retention && placing != nullptr) {
      Reject(name.position,
             "{} and {} cannot be combined: a table with a sort_key lies on disk, one with a "
             "time_key in memory, and one with a parent in its parent's order.",
             placing->name.text, name.text);
    }
    placing = &option == options.retention ? placing : &option;
  }
  return options;
}

ast::Name OnlyName(const ast::TableOption& option) {
  ast::Names names = ListedNames(option);
  if (names.size() != 1) {
    Reject(option.name.position, "{} takes one name.", option.name.text);
  }
  return std::move(names[0]);
}

void SetTimeKey(TableDefinition& table, const ast::TableOption& option) {
  const ast::Name name = OnlyName(option);
  const std::size_t column = ColumnNumber(table, name);
  if (!table.columns[column].type.is_time()) {
    Reject(name.position, "The time key \"{}\" must be a date or a timestamp, not {}.", name.text,
           table.columns[column].type.ToString());
  }
  std::erase(table.primary_key, column);
  if (table.primary_key.empty()) {
    Reject(name.position, "A table with a time_key needs a PRIMARY KEY of other columns.");
  }
  table.time_key = column;
  table.kind = TableKind::kVersioned;
}

void SetParent(TableDefinition& table, const TableDefinition& parent, const ast::Name& name) {
  if (parent.kind != TableKind::kComposite || parent.primary_key.empty()) {
    Reject(name.position, "The parent \"{}\" needs a PRIMARY KEY and a sort_key.", parent.name);
  }
  if (std::ranges::count(table.foreign_keys, parent.id, &ForeignKey::target) != 1) {
    Reject(name.position, "An attached table needs exactly one foreign key to its parent \"{}\".",
           parent.name);
  }
  table.parent_key = std::ranges::find(table.foreign_keys, parent.id, &ForeignKey::target) -
                     table.foreign_keys.begin();
}

const TableDefinition& FindParent(const BindContext& context,
                                  const std::vector<ast::ForeignKey>& keys,
                                  const ast::TableOption& option) {
  const ast::Name name = OnlyName(option);
  const auto is_named = [&](const ast::ForeignKey& key) {
    return SameName(key.target.name.text, name.text) || SameName(AsWritten(key.target), name.text);
  };
  // Only its quotes say which of a qualified name's dots divides it.
  const std::string written(absl::StripAsciiWhitespace(option.value));
  ast::TableName parent =
      std::ranges::count_if(keys, is_named) == 1
          ? std::ranges::find_if(keys, is_named)->target
          : NameInRequest(context, ParseQualifiedName(written) ? written : name.text);
  parent.name.position = name.position;
  return StoredTable(context, parent).definition();
}

Interval BindRetention(const std::string& text, std::size_t position) {
  const std::optional<Interval> length = ParseInterval(text);
  // A bare number would count seconds, and delete what its author meant to keep for days.
  if (!length || length != ParseInterval(text, "day") || *length == Interval{} ||
      std::min<std::int64_t>({length->months, length->days, length->micros}) < 0) {
    Reject(position, "retention takes a positive length of time with its unit, such as '90 days'.");
  }
  return *length;
}

}  // namespace orrery::binder
