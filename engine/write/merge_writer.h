#pragma once

#include <bitset>
#include <cstdint>
#include <map>

#include "engine/bind/statement.h"
#include "runtime/memory_budget.h"
#include "storage/table/row_id.h"
#include "storage/transaction.h"

namespace orrery {

/// Does to each row of a `MergeStatement` what the row says. The statement outlives it.
class MergeWriter {
 public:
  MergeWriter(const MergeStatement& statement, Transaction& transaction, MemoryBudget& memory);

  /// Throws: kConstraint if a stored row is changed twice.
  void Write(const Batch& rows);

 private:
  using BlockBits = std::bitset<std::size_t{1} << RowPlace::kBlockShift>;

  void NoteChanged(const Batch& rows);
  [[noreturn]] void FailOnSecondChange(const Batch& rows, std::size_t row) const;

  const MergeStatement& statement_;
  Transaction& transaction_;
  const TableDefinition& table_;
  const bool adds_versions_;
  std::map<RowAction, TableWriter*> writers_;
  /// By the high bits of their ids.
  std::map<std::int64_t, BlockBits> changed_rows_;
  MemoryReservation reservation_;
};

}  // namespace orrery
