#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <optional>
#include "engine/aggregates/aggregate.h"
#include "runtime/budgeted_array.h"
#include "runtime/key_table.h"

namespace orrery {

/// The base of aggregates that need a group's rows together, except those whose value is NULL.
class CollectingAccumulator : public Accumulator {
 public:
  /// Gives `target` the rows of group `from[i]`, as rows of its group `to[i]`.
  virtual void Hand(Accumulator& target, std::span<const std::uint32_t> from,
                    std::span<const std::uint32_t> to) const = 0;
};

/// Keeps rows of any types: all of them, or with DISTINCT one of each.
class RowCollector : public CollectingAccumulator {
 public:
  RowCollector(const Aggregate& aggregate, MemoryBudget& memory);

  void GrowTo(std::size_t group_count) final { groups_.GrowTo(group_count); }
  void Update(std::span<const std::uint32_t> groups, std::span<const Column> arguments) final;
  void Merge(const Accumulator& other, std::span<const std::uint32_t> from,
             std::span<const std::uint32_t> to) final;
  void Hand(Accumulator& target, std::span<const std::uint32_t> from,
            std::span<const std::uint32_t> to) const final;

  /// The argument whose NULLs an aggregate skips.
  [[nodiscard]] static std::size_t ValueIndex(const Aggregate& aggregate) {
    return aggregate.is_ordered_set() ? aggregate.arguments.size() - 1 : 0;
  }

 protected:
  [[nodiscard]] const Aggregate& aggregate() const { return aggregate_; }
  [[nodiscard]] MemoryBudget& memory() const { return column_memory_.budget(); }

  [[nodiscard]] std::uint32_t RowCount(std::uint32_t group) const { return groups_[group].count; }
  /// Fills `rows`, whose size is `RowCount`, in the order of arrival.
  void ListRows(std::uint32_t group, std::span<std::uint32_t> rows) const;
  /// What `Take` needs for each row, at most, beside the text that DISTINCT copies.
  [[nodiscard]] std::size_t TakenRowBytes() const { return columns_.size() * (sizeof(Int128) + 1); }
  /// The arguments of these rows.
  [[nodiscard]] std::vector<Column> Take(std::span<const std::uint32_t> rows) const;

 private:
  struct Group {
    std::uint32_t last_row;
    std::uint32_t count;
  };
  [[nodiscard]] bool IsStored(std::size_t argument) const;
  /// Of the candidate rows, those that their groups lack. They are entered in the table.
  std::vector<std::uint32_t> NewRows(std::span<const std::uint32_t> candidates,
                                     std::span<const std::uint32_t> groups,
                                     std::span<const Column> arguments);
  void Store(std::span<const std::uint32_t> rows, std::span<const Column> arguments);

  Aggregate aggregate_;
  std::size_t value_index_;
  std::vector<std::size_t> stored_;  ///< The arguments that have a column.
  /// Empty for DISTINCT.
  std::vector<Column> columns_;
  MemoryReservation column_memory_;
  BudgetedArray<Group> groups_;
  BudgetedArray<std::uint32_t> previous_row_;  ///< In the same group.
  /// For DISTINCT: the group and the stored arguments of each row.
  std::optional<KeyTable> seen_;
};

}  // namespace orrery
