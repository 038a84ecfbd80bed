#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "runtime/budgeted_array.h"

namespace orrery {

/// An endless array of small cells, all zero until written. Copies share the pages that neither has
/// written since, so a change to one cell copies one page. An only page is no larger than it must
/// be.
class PagedArray {
 public:
  static constexpr std::size_t kPageCells = 4096;

  /// Requires: at most 16 bytes.
  PagedArray(std::size_t cell_bytes, MemoryBudget& memory)
      : cell_bytes_(cell_bytes), memory_(&memory) {}

  [[nodiscard]] std::size_t cell_bytes() const { return cell_bytes_; }
  [[nodiscard]] std::size_t memory_bytes() const;

  [[nodiscard]] const std::byte* cell(std::size_t index) const {
    return CellAt(index, cell_bytes_);
  }
  /// Throws: kResourceExhausted.
  void Write(std::size_t index, const void* bytes);

  /// These require that `T` is as large as a cell.
  template <typename T>
  [[nodiscard]] T Get(std::size_t index) const {
    T value;
    std::memcpy(&value, CellAt(index, sizeof(T)), sizeof(T));
    return value;
  }
  template <typename T>
  void Set(std::size_t index, T value) {
    Write(index, &value);
  }
  template <typename T>
  void Gather(std::span<const std::uint32_t> indexes, T* values) const {
    while (!indexes.empty()) {
      const auto some =
          indexes.first(std::min(indexes.size(), kPageCells - indexes[0] % kPageCells));
      if (IsStretch(some)) {
        std::memcpy(values, cell(some[0]), some.size() * sizeof(T));
      } else {
        for (std::size_t index = 0; index < some.size(); ++index) {
          values[index] = Get<T>(some[index]);
        }
      }
      values += some.size();
      indexes = indexes.subspan(some.size());
    }
  }

  /// Sets many cells, and is quickest on neighbours. The array must not be copied or otherwise
  /// written while it lives.
  template <typename T>
  class Writer {
   public:
    explicit Writer(PagedArray& array) : array_(array) {}

    void Set(std::size_t index, T value) {
      if (index - first_ < page_.size() / sizeof(T)) {
        std::memcpy(page_.data() + (index - first_) * sizeof(T), &value, sizeof(T));
        return;
      }
      if (const std::span<std::byte> page = array_.OwnPage(index); !page.empty()) {
        first_ = index - index % kPageCells;
        page_ = page;
        std::memcpy(page_.data() + (index - first_) * sizeof(T), &value, sizeof(T));
      } else {
        page_ = {};
        array_.Set(index, value);
      }
    }

   private:
    PagedArray& array_;
    /// The page last written, and the index of its first cell.
    std::span<std::byte> page_;
    std::size_t first_ = 0;
  };

  [[nodiscard]] bool SharesPage(const PagedArray& other, std::size_t page) const {
    return PageStart(page) == other.PageStart(page);
  }

 private:
  static const std::byte kZeroPage[];

  [[nodiscard]] const std::byte* PageStart(std::size_t page) const {
    return page < starts_.size() ? starts_[page] : kZeroPage;
  }

  [[nodiscard]] const std::byte* CellAt(std::size_t index, std::size_t cell_bytes) const {
    return index < cell_limit_ ? starts_[index / kPageCells] + index % kPageCells * cell_bytes
                               : kZeroPage;
  }
  /// Whether the indexes are consecutive, and all have cells.
  [[nodiscard]] bool IsStretch(std::span<const std::uint32_t> indexes) const;
  /// The page that holds the cell, if no copy shares it. Otherwise empty.
  [[nodiscard]] std::span<std::byte> OwnPage(std::size_t index) {
    if (index >= cell_limit_ || pages_[index / kPageCells].use_count() != 1) {
      return {};
    }
    return {const_cast<std::byte*>(starts_[index / kPageCells]),
            std::min(cell_limit_, kPageCells) * cell_bytes_};
  }
  /// Puts a copy with room for `cells` in the page's place.
  void CopyPage(std::size_t page, std::size_t cells);

  std::size_t cell_bytes_;
  /// No page has a cell at or past it.
  std::size_t cell_limit_ = 0;
  MemoryBudget* memory_;
  std::vector<std::shared_ptr<BudgetedBytes>> pages_;
  /// Of each page, or of the zero page in place of a missing one.
  std::vector<const std::byte*> starts_;
};

}  // namespace orrery
