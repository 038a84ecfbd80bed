#include "storage/dimension/paged_array.h"

#include <algorithm>
#include <utility>

namespace orrery {

const std::byte PagedArray::kZeroPage[kPageCells * 16] = {};

std::size_t PagedArray::memory_bytes() const {
  return (pages_.size() - std::ranges::count(pages_, nullptr)) * kPageCells * cell_bytes_;
}

void PagedArray::Write(std::size_t index, const void* bytes) {
  const std::size_t page = index / kPageCells;
  if (page >= pages_.size() || pages_[page].use_count() != 1) {
    if (std::memcmp(cell(index), bytes, cell_bytes_) == 0) {
      return;
    }
    auto copy = std::make_shared<BudgetedBytes>(*memory_, "Holding a dimension");
    copy->Grow(kPageCells * cell_bytes_);
    std::copy_n(PageStart(page), copy->size(), copy->data());
    pages_.resize(std::max(pages_.size(), page + 1));
    starts_.resize(pages_.size(), kZeroPage);
    starts_[page] = copy->data();
    pages_[page] = std::move(copy);
  }
  std::memcpy(pages_[page]->data() + index % kPageCells * cell_bytes_, bytes, cell_bytes_);
}

}  // namespace orrery
