#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/aggregates/aggregate.h"
#include "engine/execution/batch_flow.h"
#include "runtime/key_table.h"

namespace orrery {

/// Gives an accumulator its arguments, computed only for the rows that pass its FILTER.
///
/// Thread safety: safe.
class AggregateFeed {
 public:
  AggregateFeed(Aggregate aggregate, const Layout& layout);

  [[nodiscard]] const Aggregate& aggregate() const { return aggregate_; }
  void Update(Accumulator& accumulator, std::span<const std::uint32_t> groups,
              const Batch& rows) const;

 private:
  Aggregate aggregate_;
  ListEvaluator arguments_;
  std::optional<Evaluator> filter_;
};

/// Whether its state grows with the rows that it is given.
[[nodiscard]] bool KeepsItsRows(const Aggregate& aggregate);

/// As SQL, for EXPLAIN.
[[nodiscard]] std::string AggregateText(const Aggregate& aggregate, const ColumnNamer& name);

/// Groups, and the state of each aggregate for them.
///
/// Thread safety: one thread at a time, though the const calls are safe together.
class GroupTable {
 public:
  enum class Rows : std::uint8_t { kInMemory, kOnDisk };

  /// `feeds` outlives the table. `rows` is for the aggregates that collect them.
  GroupTable(std::vector<Type> key_types, std::span<const AggregateFeed> feeds,
             const TaskContext& context, Rows rows = Rows::kInMemory);

  [[nodiscard]] const KeyTable& keys() const { return keys_; }

  /// These two are as in `KeyTable`.
  void BorrowText(const Column& owner) { keys_.BorrowText(owner); }
  void Reserve(std::size_t group_count) { keys_.Reserve(group_count); }

  /// The group of each key, which is added if it is new.
  RowList Insert(const PackedKeys& keys);
  void Update(std::span<const std::uint32_t> groups, const Batch& rows);
  void Merge(const GroupTable& other, std::span<const std::uint32_t> groups);
  /// The keys, then the aggregates.
  [[nodiscard]] Batch Finish(std::span<const std::uint32_t> groups) const;

 private:
  KeyTable keys_;
  std::span<const AggregateFeed> feeds_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
};

}  // namespace orrery
