#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/system/virtual_tables.h"
#include "proto/types/batch.h"
#include "proto/types/postgres_oids.h"

namespace orrery {

/// A value of its column's physical type, written without naming the type.
struct Cell {
  Cell(std::nullopt_t /*null*/) {}
  Cell(std::integral auto number) : value(Value::BigInt(static_cast<std::int64_t>(number))) {}
  Cell(char letter) : value(Value::Text({&letter, 1})) {}
  Cell(double number) : value(Value::Double(number)) {}
  Cell(std::string_view text) : value(Value::Text(text)) {}
  Cell(const std::string& text) : value(Value::Text(text)) {}
  Cell(const char* text) : value(Value::Text(text)) {}
  template <typename T>
  Cell(const std::optional<T>& maybe) : value(maybe ? Cell(*maybe).value : Value()) {}
  /// Arrays. An empty one is NULL.
  Cell(const std::vector<std::int64_t>& numbers);
  Cell(const std::vector<std::string>& texts);

  static Cell NullUnless(bool present, const Cell& cell) { return present ? cell : std::nullopt; }
  static Cell NullIfEmpty(std::string_view text) { return NullUnless(!text.empty(), text); }

  Value value;
};

struct VirtualTableDefinition {
  std::string_view name;
  Schema schema;
  /// Null for a table that is always empty.
  std::function<VirtualRows(const SystemState&)> read;
  /// PostgreSQL's, if it has this as a table and not as a view.
  Oid oid = 0;
};

using VirtualTableDefinitions = std::vector<VirtualTableDefinition>;

/// How one column follows from a row.
template <typename Row>
struct CellReader {
  std::string_view column;
  std::function<Cell(const Row&)> read;
};

/// Columns in the form `relname name, relacl _text, relpages int4=0`: each has a name, the name of
/// its type in pg_type, and perhaps the value of all rows in place of NULL.
struct ColumnList {
  explicit ColumnList(std::string_view text);

  [[nodiscard]] std::size_t PositionOf(std::string_view name) const;

  Schema schema;
  std::vector<Value> constants;
};

/// A table with a row for each item that `list` gives. `columns` is read as a `ColumnList`, and
/// `readers` give those that are not constant.
template <typename Row>
VirtualTableDefinition TableOfRows(std::string_view name, Oid oid, std::string_view columns,
                                   std::vector<Row> (*list)(const SystemState&),
                                   const std::vector<CellReader<Row>>& readers) {
  struct Columns : ColumnList {
    std::vector<std::function<Cell(const Row&)>> readers;
  };
  const auto all = std::make_shared<Columns>(Columns{ColumnList(columns), {}});
  all->readers.resize(all->schema.size());
  for (const CellReader<Row>& reader : readers) {
    all->readers[all->PositionOf(reader.column)] = reader.read;
  }
  const auto read = [all, list](const SystemState& state) {
    const auto rows = std::make_shared<const std::vector<Row>>(list(state));
    const auto compute = [all, rows](std::size_t position) {
      if (!all->readers[position]) {
        return Column::Repeat(all->constants[position], rows->size());
      }
      Column column(all->schema[position].type);
      column.Reserve(rows->size());
      for (const Row& row : *rows) {
        column.AppendValue(all->readers[position](row).value);
      }
      return column;
    };
    return VirtualRows{rows->size(), compute};
  };
  return {name, all->schema, read, oid};
}

/// For a table whose rows are computed whole, by calls of `AddRow`.
[[nodiscard]] VirtualTableDefinition FilledTable(std::string_view name, const Schema& schema,
                                                 void (*fill)(const SystemState&, Batch& rows),
                                                 Oid oid = 0);
void AddRow(Batch& rows, std::initializer_list<Cell> cells);

[[nodiscard]] const VirtualTableDefinitions& SystemSchema();
[[nodiscard]] const VirtualTableDefinitions& PgCatalogSchema();
[[nodiscard]] const VirtualTableDefinitions& InformationSchema();

struct BuiltInSchema {
  std::string_view name;
  const VirtualTableDefinitions& (*tables)();
  /// Its views have the numbers that follow.
  Oid first_view_oid;
  Oid oid;
};

inline constexpr Oid kPgCatalogOid = 11;
inline constexpr auto kBuiltInSchemas = std::to_array<BuiltInSchema>({
    {"pg_catalog", PgCatalogSchema, 12'000, kPgCatalogOid},
    {"information_schema", InformationSchema, 13'001, 13'000},
    {"system", SystemSchema, 14'001, 14'000},
});

}  // namespace orrery
