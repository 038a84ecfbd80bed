#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/virtual_tables.h"
#include "proto/types/batch.h"

namespace orrery {

/// A value of its column's physical type, written without naming the type.
struct Cell {
  Cell(std::nullopt_t /*null*/) {}
  Cell(std::integral auto number) : value(Value::BigInt(static_cast<std::int64_t>(number))) {}
  Cell(double number) : value(Value::Double(number)) {}
  Cell(std::string_view text) : value(Value::Text(text)) {}
  Cell(const std::string& text) : value(Value::Text(text)) {}
  Cell(const char* text) : value(Value::Text(text)) {}

  static Cell NullUnless(bool present, const Cell& cell) { return present ? cell : std::nullopt; }
  static Cell NullIfEmpty(const std::string& text) { return NullUnless(!text.empty(), text); }

  Value value;
};

void AddRow(Batch& rows, std::initializer_list<Cell> cells);

struct VirtualTableDefinition {
  std::string_view name;
  Schema schema;
  void (*fill)(const SystemState& state, Batch& rows);
};

[[nodiscard]] const std::vector<VirtualTableDefinition>& SystemSchema();
[[nodiscard]] const std::vector<VirtualTableDefinition>& InformationSchema();

}  // namespace orrery
