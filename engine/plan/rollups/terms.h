#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/scan/star_query.h"
#include "storage/rollups/rollup_definition.h"

// A term is an expression or an aggregate over a star, as bytes. It names a column by its id and by
// the keys that lead to its table from the facts. So equal terms mean the same in any query,
// however that spells its joins, and after a renaming or a restart.

namespace orrery {
class FrameReader;
class KeySpace;
}  // namespace orrery

namespace orrery::planning {

/// The code of a text column's value. It fails for a value that has none.
[[nodiscard]] ExpressionPtr CodeOf(ExpressionPtr column, const KeySpace& keys);
[[nodiscard]] bool IsCodeOfColumn(const Expression& expression);

class TermWriter {
 public:
  /// Learns the star's next table and its columns.
  void AddTable(const StarTable& table);
  void AddColumn(std::size_t table, ColumnId id, const ColumnDefinition& column);

  /// These are empty for what reads a column that no table of the star stores.
  [[nodiscard]] std::string TermOf(const Expression& expression) const;
  [[nodiscard]] std::string TermOf(const Aggregate& aggregate) const;

  [[nodiscard]] const std::vector<std::string>& tables() const { return tables_; }

 private:
  std::vector<std::string> tables_;
  std::vector<const TableDefinition*> definitions_;
  std::unordered_map<ColumnId, std::string> columns_;
};

/// Gives null for an unknown id.
using TableFinder = std::function<const Table*(TableId)>;

/// Binds terms again, and gathers the star that they read.
///
/// Throws: kUnsupported for what does not bind to the very same term, and kNotFound for a table or
/// column that is gone.
class TermReader {
 public:
  TermReader(TableId facts, TableFinder find, ColumnRegistry& columns);

  [[nodiscard]] ExpressionPtr ReadExpression(std::string_view term);
  [[nodiscard]] Aggregate ReadAggregate(std::string_view term);

  /// None is required. Each scans what the terms so far, and its keys, need.
  [[nodiscard]] const std::vector<StarTable>& tables() const { return tables_; }

 private:
  [[nodiscard]] const Table& FindTable(std::uint64_t id) const;
  [[nodiscard]] std::size_t ReadTable(std::string_view term);
  [[nodiscard]] Type ReadType(FrameReader& frame) const;
  [[nodiscard]] ExpressionPtr BindCall(const std::string& name, const std::string& zone,
                                       const Expression& node) const;
  ExpressionPtr Scanned(std::size_t table, std::size_t column);

  const TableFinder find_;
  ColumnRegistry& columns_;
  std::vector<StarTable> tables_;
  TermWriter writer_;
};

/// Enough of an aggregate of that type to merge its results. It needs no tables.
[[nodiscard]] Aggregate OutlineOfAggregate(std::string_view term, Type type);

[[nodiscard]] RollupJoin RollupJoinOf(JoinMethod method);

}  // namespace orrery::planning
