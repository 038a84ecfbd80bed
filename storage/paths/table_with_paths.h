#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/paths/path_column.h"
#include "storage/state/stored_table.h"

namespace orrery {

/// A table on disk as one query sees it: with paths of its JSON as more columns, after all its own.
/// To a scan they are columns like any other.
///
/// Thread safety: safe once the last column is added.
class TableWithPaths final : public Table {
 public:
  /// `table` must outlive it.
  TableWithPaths(const StoredTable& table, MemoryBudget& memory);

  [[nodiscard]] const StoredTable& stored() const { return stored_; }
  /// Returns its position. Throws: kResourceExhausted.
  std::size_t AddColumn(std::string name, PathColumnPtr column);

  [[nodiscard]] const TableDefinition& definition() const override { return definition_; }
  [[nodiscard]] std::uint64_t row_count() const override { return stored_.row_count(); }
  [[nodiscard]] std::uint64_t revision() const override { return stored_.revision(); }
  [[nodiscard]] const KeySpace* key_space(std::size_t column) const override;
  [[nodiscard]] const KeySpace& keys() const override { return stored_.keys(); }
  [[nodiscard]] const Dimension& dimension() const override { return stored_.dimension(); }
  [[nodiscard]] std::span<const std::shared_ptr<const Segment>> segments() const override {
    return segments_;
  }

  void RefreshFiles() const override { stored_.RefreshFiles(); }
  void CheckFiles() const override { stored_.CheckFiles(); }
  void DistrustBlocks() const override { stored_.DistrustBlocks(); }

 private:
  class SegmentWithPaths;

  /// Null for one of the table's own columns.
  [[nodiscard]] const PathColumn* PathAt(std::size_t column) const;

  const StoredTable& stored_;
  TableDefinition definition_;
  std::vector<PathColumnPtr> paths_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  MemoryReservation reservation_;
};

}  // namespace orrery
