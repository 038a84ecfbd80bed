#include "engine/system/virtual_table_definition.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "proto/types/array.h"
#include "proto/types/error.h"
#include "proto/types/value_text.h"

namespace orrery {
namespace {

Type TypeCalled(std::string_view name) {
  if (name.starts_with('_')) {
    return Type::ArrayOf(TypeCalled(name.substr(1)));
  }
  const auto found = std::ranges::find(BuiltInTypes(), name, &BuiltInType::name);
  Require(found != BuiltInTypes().end() && found->type, "a built-in table has known types");
  return *found->type;
}

}  // namespace

Cell::Cell(const std::vector<std::int64_t>& numbers) {
  std::string array;
  for (const std::int64_t number : numbers) {
    AppendIntegerElement(number, array);
  }
  value = NullIfEmpty(array).value;
}

Cell::Cell(const std::vector<std::string>& texts) {
  std::string array;
  for (const std::string& text : texts) {
    AppendTextElement(text, array);
  }
  value = NullIfEmpty(array).value;
}

ColumnList::ColumnList(std::string_view text) {
  const std::vector<std::string> columns =
      absl::StrSplit(std::string(text), ',', absl::SkipEmpty());
  for (const std::string& column : columns) {
    const std::vector<std::string> parts = absl::StrSplit(
        absl::StripAsciiWhitespace(column), absl::MaxSplits(absl::ByAnyChar(" ="), 2));
    const Type type = TypeCalled(parts.at(1));
    schema.push_back({parts[0], type});
    constants.push_back(parts.size() > 2 ? ParseValue(parts[2], type) : Value::Null(type));
  }
}

std::size_t ColumnList::PositionOf(std::string_view name) const {
  const auto found = std::ranges::find(schema, name, &Field::name);
  Require(found != schema.end(), "a built-in table has the columns that are read");
  return found - schema.begin();
}

VirtualTableDefinition FilledTable(std::string_view name, const Schema& schema,
                                   void (*fill)(const SystemState&, Batch& rows), Oid oid) {
  const auto read = [schema, fill](const SystemState& state) {
    Batch rows;
    for (const Field& field : schema) {
      rows.columns.emplace_back(field.type);
    }
    fill(state, rows);
    return VirtualRows{rows.row_count,
                       [rows](std::size_t position) { return rows.columns[position]; }};
  };
  return {name, schema, read, oid};
}

void AddRow(Batch& rows, std::initializer_list<Cell> cells) {
  Require(cells.size() == rows.columns.size(), "a row has a cell for each column");
  auto column = rows.columns.begin();
  for (const Cell& cell : cells) {
    (column++)->AppendValue(cell.value);
  }
  ++rows.row_count;
}

}  // namespace orrery
