#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/scan/arrays/number_space.h"
#include "runtime/memory_budget.h"
#include "storage/table/table.h"

namespace orrery {

/// A table on disk as one query sees it: with the codes of some columns as more columns, of
/// bigints. To a scan each is like a foreign key whose values are its ordinals.
///
/// Thread safety: safe.
class TableWithCodes final : public Table {
 public:
  /// `table` must outlive it. Requires: each of its rows has a code in the `sources`.
  TableWithCodes(const Table& table, std::vector<std::size_t> sources, MemoryBudget& memory);

  /// The column that holds the codes of `source`, if there is one.
  [[nodiscard]] std::optional<std::size_t> CodesOf(std::size_t source) const;

  [[nodiscard]] const TableDefinition& definition() const override { return definition_; }
  [[nodiscard]] std::uint64_t row_count() const override { return table_.row_count(); }
  [[nodiscard]] std::uint64_t revision() const override { return table_.revision(); }
  [[nodiscard]] const KeySpace* key_space(std::size_t column) const override;
  [[nodiscard]] const KeySpace& keys() const override { return table_.keys(); }
  [[nodiscard]] const Dimension& dimension() const override { return table_.dimension(); }
  [[nodiscard]] std::span<const std::shared_ptr<const Segment>> segments() const override {
    return segments_;
  }
  void RefreshFiles() const override { table_.RefreshFiles(); }
  void CheckFiles() const override { table_.CheckFiles(); }
  void DistrustBlocks() const override { table_.DistrustBlocks(); }

 private:
  class SegmentWithCodes;

  const Table& table_;
  const std::size_t own_count_;
  const std::vector<std::size_t> sources_;
  TableDefinition definition_;
  std::vector<std::unique_ptr<NumberSpace>> spaces_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  MemoryReservation reservation_;
};

}  // namespace orrery
