#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "storage/transaction.h"
#include "tests/storage/model.h"

namespace orrery::test {

/// Makes up changes to the shop's tables, from so few values that keys often meet.
class RandomChanges {
 public:
  explicit RandomChanges(std::uint32_t seed) : random_(seed) {}

  /// From 0 to `limit - 1`.
  std::size_t Below(std::size_t limit) { return random_() % limit; }
  bool OneIn(std::size_t count) { return Below(count) == 0; }
  /// Never NULL.
  std::string ValueFor(const ColumnDefinition& column);

  /// Makes changes in `transaction`, short of committing it, and gives them.
  std::vector<Change> Make(Transaction& transaction);

 private:
  Change MakeFor(Transaction& transaction, const TableDefinition& table);
  WriteOptions OptionsFor(const TableDefinition& table);
  Rows RowsFor(const Snapshot& snapshot, const TableDefinition& table, const WriteOptions& options);

  std::mt19937 random_;
};

}  // namespace orrery::test
