#include "engine/write/returned_rows.h"

#include <utility>

#include "engine/execution/batch_store.h"

namespace orrery {
namespace {

constexpr std::size_t kReturnedBytesInMemory = std::size_t{64} << 10;

}  // namespace

void ReturnedRows::TakeFrom(Batch& rows) {
  const auto start = rows.columns.end() - static_cast<std::ptrdiff_t>(schema_.size());
  Batch returned{rows.row_count, {start, rows.columns.end()}};
  rows.columns.erase(start, rows.columns.end());
  if (returned.row_count == 0) {
    return;
  }
  if (!file_) {
    // A slice of a larger batch would keep all of that alive.
    Batch copy;
    copy.Append(returned);
    bytes_ += MakeSelfContained(copy);
    if (bytes_ <= kReturnedBytesInMemory) {
      first_.push_back(std::move(copy));
      return;
    }
    file_ = std::make_unique<SpillFile>(spill_);
  }
  rest_.push_back(file_->Write(returned));
}

std::optional<Batch> ReturnedRows::Next() {
  std::optional<Batch> rows;
  if (!first_.empty()) {
    rows = std::move(first_.front());
    first_.pop_front();
  } else if (!rest_.empty()) {
    rows = file_->Read(rest_.front());
    rest_.pop_front();
  }
  return rows;
}

}  // namespace orrery
