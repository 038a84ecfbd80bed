#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runtime/memory_budget.h"

namespace orrery {

/// Uninitialised bytes, in huge pages if they are enough. The caller reserves them.
[[nodiscard]] std::shared_ptr<std::byte[]> AllocateSlab(std::size_t size);

/// Zeroed bytes, aligned for SIMD, that count against the budget while they live. There are
/// always `kPaddingBytes` more than asked for, so that a kernel may read a whole vector at the end.
class BudgetedBytes {
 public:
  static constexpr std::size_t kPaddingBytes = 64;

  BudgetedBytes(MemoryBudget& budget, std::string_view purpose) : reservation_(budget, purpose) {}
  BudgetedBytes(BudgetedBytes&& other) noexcept
      : reservation_(std::move(other.reservation_)),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  BudgetedBytes& operator=(BudgetedBytes&& other) noexcept;
  ~BudgetedBytes();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Keeps the contents and adds zeros. Requires: `size >= size()`. Throws: kResourceExhausted.
  void Grow(std::size_t size);

 private:
  MemoryReservation reservation_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A growing array of plain values within the budget. New elements are all zero bits.
template <typename T>
class BudgetedArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  BudgetedArray(MemoryBudget& budget, std::string_view purpose, std::size_t size = 0)
      : bytes_(budget, purpose) {
    GrowTo(size);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* data() { return reinterpret_cast<T*>(bytes_.data()); }
  [[nodiscard]] const T* data() const { return reinterpret_cast<const T*>(bytes_.data()); }
  [[nodiscard]] std::span<T> span() { return {data(), size_}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), size_}; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// Never shrinks. Throws: kResourceExhausted.
  void GrowTo(std::size_t size) {
    if (size * sizeof(T) > bytes_.size()) {
      bytes_.Grow(std::max(size * sizeof(T), bytes_.size() * 2));
    }
    size_ = std::max(size_, size);
  }
  void Append(const T& value) {
    GrowTo(size_ + 1);
    data()[size_ - 1] = value;
  }

 private:
  BudgetedBytes bytes_;
  std::size_t size_ = 0;
};

}  // namespace orrery
