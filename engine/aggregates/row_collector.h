#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/aggregates/aggregate.h"
#include "runtime/budgeted_array.h"

namespace orrery {

/// The base of aggregates that need a group's rows together. It keeps them all, or with DISTINCT
/// one of each, except those whose `value_index` argument is NULL.
class RowCollector : public Accumulator {
 public:
  RowCollector(const Aggregate& aggregate, MemoryBudget& memory, std::size_t value_index);

  void GrowTo(std::size_t group_count) final { groups_.GrowTo(group_count); }
  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) final;
  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) final;

 protected:
  [[nodiscard]] const Aggregate& aggregate() const { return aggregate_; }
  [[nodiscard]] MemoryBudget& memory() const { return column_memory_.budget(); }

  [[nodiscard]] std::uint32_t RowCount(std::uint32_t group) const { return groups_[group].count; }
  /// Fills `rows`, whose size is `RowCount`, in the order of arrival.
  void ListRows(std::uint32_t group, std::span<std::uint32_t> rows) const;
  /// Requires: the argument is not a constant, or is the value.
  [[nodiscard]] const Column& column(std::size_t argument) const { return columns_[argument]; }
  [[nodiscard]] bool IsStored(std::size_t argument) const;
  /// The first `count` arguments of these rows.
  [[nodiscard]] std::vector<Column> Take(std::span<const std::uint32_t> rows,
                                         std::size_t count) const;

 private:
  struct Group {
    std::uint32_t last_row;
    std::uint32_t count;
  };
  /// In the table of distinct rows. Zero is an empty slot.
  struct Slot {
    std::uint32_t hash;
    std::uint32_t group;
    std::uint32_t row_plus_one;
  };

  /// Of the candidate rows, those that their groups lack. They are entered in the table.
  std::vector<std::uint32_t> NewRows(std::span<const std::uint32_t> candidates,
                                     std::span<const std::uint32_t> groups,
                                     std::span<const Column> arguments);
  void ReserveSlots(std::size_t rows);
  void Store(std::span<const std::uint32_t> rows, std::span<const Column> arguments);

  Aggregate aggregate_;
  std::size_t value_index_;
  std::vector<std::size_t> stored_;  ///< The arguments that have a column.
  std::vector<Column> columns_;
  MemoryReservation column_memory_;
  BudgetedArray<Group> groups_;
  BudgetedArray<std::uint32_t> previous_row_;  ///< In the same group.
  BudgetedArray<Slot> slots_;
};

}  // namespace orrery
