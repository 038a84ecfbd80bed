#pragma once

#include <string_view>
#include <vector>

#include "storage/catalog/table_definition.h"
#include "storage/table/table.h"

namespace orrery {

/// All schemas, tables and views as of one commit. What it returns lives as long as it does.
///
/// Thread safety: safe.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  /// These ignore letter case, and give null for an unknown name.
  [[nodiscard]] virtual const Table* FindTable(const QualifiedName& name) const = 0;
  [[nodiscard]] virtual const ViewDefinition* FindView(const QualifiedName& name) const = 0;
  [[nodiscard]] virtual const SchemaDefinition* FindSchema(std::string_view name) const = 0;

  /// Null for an unknown id.
  [[nodiscard]] virtual const Table* TableWithId(TableId id) const = 0;
  [[nodiscard]] virtual const ViewDefinition* ViewWithId(std::uint64_t id) const = 0;
  /// Requires: it exists.
  [[nodiscard]] virtual const Table& table(TableId id) const = 0;

  /// In order of creation.
  [[nodiscard]] virtual std::vector<const Table*> tables() const = 0;
  [[nodiscard]] virtual std::vector<const ViewDefinition*> views() const = 0;
  [[nodiscard]] virtual std::vector<const SchemaDefinition*> schemas() const = 0;
};

}  // namespace orrery
