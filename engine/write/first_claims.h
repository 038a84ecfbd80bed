#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>

#include "proto/types/batch.h"
#include "runtime/budgeted_array.h"
#include "runtime/key_table.h"

namespace orrery {

/// For ON CONFLICT DO NOTHING with several keys: lets a row through unless an earlier one that got
/// through has one of its keys.
class FirstClaims {
 public:
  /// See `InsertStatement::contested_key_sizes`. `schema` is that of its rows.
  FirstClaims(std::span<const std::size_t> key_sizes, const Schema& schema, MemoryBudget& memory);

  /// Also takes the keys off the front of the rows. Throws: kResourceExhausted.
  void Filter(Batch& rows);

 private:
  struct Claims {
    Claims(std::vector<Type> types, MemoryBudget& memory);

    std::size_t column_count;
    KeyTable keys;
    /// By the key's id.
    BudgetedArray<std::uint8_t> is_taken;
  };

  std::deque<Claims> claims_;
};

}  // namespace orrery
