#include "storage/dimension/paged_array.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace orrery {

const std::byte PagedArray::kZeroPage[kPageCells * 16] = {};

std::size_t PagedArray::memory_bytes() const {
  return (cell_limit_ - std::ranges::count(pages_, nullptr) * kPageCells) * cell_bytes_;
}

bool PagedArray::IsStretch(std::span<const std::uint32_t> indexes) const {
  if (indexes.back() != indexes.front() + indexes.size() - 1 || indexes.back() >= cell_limit_) {
    return false;
  }
  std::uint32_t difference = 0;
  std::uint32_t expected = indexes.front();
  for (const std::uint32_t index : indexes) {
    difference |= index ^ expected++;
  }
  return difference == 0;
}

void PagedArray::CopyPage(std::size_t page, std::size_t cells) {
  auto copy = std::make_shared<BudgetedBytes>(*memory_, "Holding a dimension");
  copy->Grow(cells * cell_bytes_);
  pages_.resize(std::max(pages_.size(), page + 1));
  starts_.resize(pages_.size(), kZeroPage);
  if (pages_[page]) {
    std::copy_n(pages_[page]->data(), pages_[page]->size(), copy->data());
  }
  starts_[page] = copy->data();
  pages_[page] = std::move(copy);
  cell_limit_ = std::max(cell_limit_, page * kPageCells + cells);
}

void PagedArray::Write(std::size_t index, const void* bytes) {
  constexpr std::size_t kFewestCells = 16;
  const std::size_t page = index / kPageCells;
  if (OwnPage(index).empty()) {
    if (std::memcmp(cell(index), bytes, cell_bytes_) == 0) {
      return;
    }
    if (page > 0 && cell_limit_ > 0 && cell_limit_ < kPageCells) {
      CopyPage(0, kPageCells);
    }
    CopyPage(page,
             std::clamp(std::bit_ceil(std::max(index + 1, cell_limit_)), kFewestCells, kPageCells));
  }
  std::memcpy(pages_[page]->data() + index % kPageCells * cell_bytes_, bytes, cell_bytes_);
}

}  // namespace orrery
