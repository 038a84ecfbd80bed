#include "engine/execution/batch_store.h"

#include <algorithm>
#include <utility>

#include "proto/types/error.h"

namespace orrery {
namespace {

// A file is not worth opening for less.
constexpr std::size_t kSmallStoreBytes = std::size_t{256} << 10;
// Each floor follows what was free at some moment, so many stores together would leave nothing to
// work that cannot spill. None of them keeps a batch in this share of the limit.
constexpr std::size_t kWorkingDivisor = 2;
constexpr std::size_t kColumnOverheadBytes = 192;

}  // namespace

// Shared text would keep its whole source alive, and be counted once for each batch.
std::size_t MakeSelfContained(Batch& batch) {
  for (Column& column : batch.columns) {
    if (column.type().holds_views()) {
      Column owned(column.type());
      owned.AppendColumn(column);
      column = std::move(owned);
    }
  }
  return batch.ByteSize() + (batch.columns.size() + 1) * kColumnOverheadBytes;
}

std::size_t ValueBytes(Type type) {
  return VisitPhysical(type, []<typename T>() { return sizeof(T); });
}

void CheckHeldRows(std::size_t row_count) {
  constexpr std::size_t kMaxHeldRows = std::size_t{1} << 31;
  if (row_count > kMaxHeldRows) {
    Fail(ErrorCode::kResourceExhausted,
         "A join or a window partition may hold at most {} rows. Filter out more rows.",
         kMaxHeldRows);
  }
}

bool BatchStore::TryKeep(std::size_t bytes) {
  const std::size_t total = reservation_.bytes() + bytes;
  if (spill_ == nullptr) {
    reservation_.Resize(total);
    return true;
  }
  const MemoryBudget& budget = reservation_.budget();
  const std::size_t floor_bytes = std::max(floor_bytes_, budget.limit_bytes() / kWorkingDivisor);
  const bool has_room = floor_bytes_ != kAlwaysSpill &&
                        (total <= kSmallStoreBytes || budget.free_bytes() >= floor_bytes + bytes);
  return has_room && reservation_.TryResize(total);
}

std::size_t BatchStore::Add(Batch batch) {
  const std::size_t bytes = MakeSelfContained(batch);
  if (TryKeep(bytes)) {
    entries_.emplace_back(std::move(batch));
    return bytes;
  }
  if (!file_) {
    file_ = std::make_unique<SpillFile>(*spill_);
  }
  reservation_.Grow(sizeof(entries_[0]));
  entries_.emplace_back(file_->Write(batch));
  return bytes;
}

Batch BatchStore::Get(std::size_t index) const {
  if (const auto* batch = std::get_if<Batch>(&entries_[index])) {
    return *batch;
  }
  return file_->Read(std::get<SpillFile::Extent>(entries_[index]));
}

void RowBuffer::Append(const Batch& batch) {
  const std::size_t row_count = rows_.row_count + batch.row_count;
  CheckHeldRows(row_count);
  if (row_count > capacity_) {
    capacity_ = std::max(row_count, capacity_ * 2);
    for (std::size_t index = 0; index < batch.columns.size(); ++index) {
      const Type type = batch.columns[index].type();
      if (index == rows_.columns.size()) {
        rows_.columns.emplace_back(type);
      }
      reservation_.Resize(rows_.ByteSize() + capacity_ * ValueBytes(type));
      rows_.columns[index].Reserve(capacity_);
    }
  }
  rows_.Append(batch);
  reservation_.Resize(rows_.ByteSize());
}

WholeBatch RowBuffer::Release() {
  capacity_ = 0;
  return {std::exchange(rows_, {}), std::move(reservation_)};
}

void RowBuffer::Clear() {
  rows_ = {};
  capacity_ = 0;
  reservation_.Resize(0);
}

}  // namespace orrery
