#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/scan/kernels.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"

namespace orrery::scan {

/// Which rows of a frame are still wanted.
class RowMask {
 public:
  explicit RowMask(std::size_t size) { SetAll(size); }

  void SetAll(std::size_t size) {
    size_ = size;
    std::fill_n(words_.begin(), size / 64, ~std::uint64_t{0});
    words_[size / 64] = (std::uint64_t{1} << (size % 64)) - 1;
  }
  void ClearAll() { std::fill_n(words_.begin(), word_count(), 0); }
  void Set(std::size_t row) { words_[row / 64] |= std::uint64_t{1} << (row % 64); }
  void ClearIf(std::size_t row, bool clear) {
    words_[row / 64] &= ~(std::uint64_t{clear} << (row % 64));
  }
  /// Clears the rows that have a bit in `bits`, if that is not null.
  void Subtract(const std::uint64_t* bits) {
    for (std::size_t word = 0; bits != nullptr && word < word_count(); ++word) {
      words_[word] &= ~bits[word];
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t word_count() const { return MaskWords(size_); }
  [[nodiscard]] std::size_t Count() const { return CountBits(words_.data(), word_count()); }
  [[nodiscard]] std::uint64_t* words() { return words_.data(); }
  [[nodiscard]] const std::uint64_t* words() const { return words_.data(); }

 private:
  std::size_t size_ = 0;
  alignas(64) std::array<std::uint64_t, kMaxBlockRows / 64 + 2> words_;
};

}  // namespace orrery::scan
