#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/catalog/source_name.h"

namespace orrery {

/// SQL that is computed for one row of a table. It is cut where it names a column, so that the
/// column can be renamed: `low <= high` has the pieces "", " <= " and "".
struct RowFormula {
  /// One more than there are columns.
  std::vector<std::string> pieces;
  /// Spelled as the table spells them.
  std::vector<std::string> columns;

  [[nodiscard]] static RowFormula OfColumn(std::string name);
  [[nodiscard]] bool is_plain_column() const;

  friend bool operator==(const RowFormula&, const RowFormula&) = default;
};

enum class ConstraintKind : std::uint8_t {
  kCheck,
  kUnique,
  kUniqueIndex,
  /// Promises nothing. It is kept so that tools can find it, and drop it.
  kIndex,
};

/// A CHECK or UNIQUE constraint, or an index.
struct TableConstraint {
  std::string name;
  ConstraintKind kind = ConstraintKind::kCheck;
  /// Empty for a CHECK.
  std::vector<RowFormula> key;
  /// What a CHECK asks, or which rows an index covers.
  std::optional<RowFormula> condition;
  bool nulls_are_equal = false;
  /// In which the formulas are computed, as Abseil names it: that of the session that wrote them.
  std::string zone;
  /// Those that the formulas name.
  std::vector<SourceName> enums;

  [[nodiscard]] bool is_unique() const {
    return kind == ConstraintKind::kUnique || kind == ConstraintKind::kUniqueIndex;
  }
  [[nodiscard]] bool is_index() const {
    return kind == ConstraintKind::kUniqueIndex || kind == ConstraintKind::kIndex;
  }
  /// Those that its formulas name, each once, in written order.
  [[nodiscard]] std::vector<std::string> Columns() const;
  /// These take a name as the table spells it.
  [[nodiscard]] bool Reads(std::string_view column) const;
  void RenameColumn(std::string_view column, const std::string& new_name);
};

}  // namespace orrery
