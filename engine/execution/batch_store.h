#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/execution/spill_space.h"
#include "engine/execution/whole_batch.h"
#include "proto/types/batch.h"
#include "runtime/task_context.h"

namespace orrery {

/// Gives the batch its own copy of its text, and returns the memory that it then takes.
std::size_t MakeSelfContained(Batch& batch);

/// Of one value in a column, without its text.
[[nodiscard]] std::size_t ValueBytes(Type type);

/// Throws: kResourceExhausted for more rows than one batch can number.
void CheckHeldRows(std::size_t row_count);

/// Holds batches: in memory while the budget has `floor_bytes` and half its limit free, and on disk
/// after that.
///
/// Thread safety: one thread at a time, though `Get` is safe with itself.
class BatchStore {
 public:
  static constexpr std::size_t kAlwaysSpill = static_cast<std::size_t>(-1);

  BatchStore(const TaskContext& context, std::string_view purpose, std::size_t floor_bytes)
      : BatchStore(context.memory, context.spill, purpose, floor_bytes) {}
  BatchStore(MemoryBudget& memory, SpillSpace* spill, std::string_view purpose,
             std::size_t floor_bytes)
      : spill_(spill), reservation_(memory, purpose), floor_bytes_(floor_bytes) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::uint64_t spilled_bytes() const { return file_ ? file_->bytes() : 0; }

  /// Returns the batch's size in bytes.
  std::size_t Add(Batch batch);
  [[nodiscard]] Batch Get(std::size_t index) const;

 private:
  [[nodiscard]] bool TryKeep(std::size_t bytes);

  SpillSpace* spill_;
  MemoryReservation reservation_;
  std::size_t floor_bytes_;
  std::unique_ptr<SpillFile> file_;
  std::vector<std::variant<Batch, SpillFile::Extent>> entries_;
};

/// One growing batch, in memory and within the budget.
class RowBuffer {
 public:
  RowBuffer(MemoryBudget& memory, std::string_view purpose) : reservation_(memory, purpose) {}

  /// It has no columns until the first `Append`.
  [[nodiscard]] const Batch& rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return reservation_.bytes(); }

  /// Throws: kResourceExhausted.
  void Append(const Batch& batch);
  void Clear();
  /// Leaves the buffer empty.
  [[nodiscard]] WholeBatch Release();

 private:
  MemoryReservation reservation_;
  Batch rows_;
  std::size_t capacity_ = 0;
};

}  // namespace orrery
