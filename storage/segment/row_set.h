#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "storage/encoding/block_encoder.h"
#include "storage/files/stored_file.h"

namespace orrery {

/// Some rows of one segment, as a bitmap for each block that has any. Copies share the bitmaps that
/// neither has changed.
class RowSet {
 public:
  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// No row lies in this block or a later one.
  [[nodiscard]] std::size_t block_limit() const { return blocks_.size(); }
  /// Null if the block has no row in the set.
  [[nodiscard]] const std::uint64_t* bits(std::size_t block) const {
    return block < blocks_.size() && blocks_[block] ? blocks_[block]->data() : nullptr;
  }
  [[nodiscard]] bool Contains(std::size_t block, std::size_t row) const {
    const std::uint64_t* words = bits(block);
    return words != nullptr && (words[row / 64] >> (row % 64) & 1) != 0;
  }

  void Insert(std::size_t block, std::size_t row);
  void InsertAll(const RowSet& other);
  [[nodiscard]] RowSet Without(const RowSet& other) const;

  /// Writes a file of deletions, and syncs it.
  [[nodiscard]] FilePrefix Save(DataFolder& folder) const;
  /// Throws: kDataLoss.
  [[nodiscard]] static RowSet Load(const FilePrefix& file, std::size_t block_limit);

 private:
  using Bitmap = std::array<std::uint64_t, kMaxBlockRows / 64>;

  void InsertWord(std::size_t block, std::size_t word, std::uint64_t bits);

  std::vector<std::shared_ptr<Bitmap>> blocks_;
  std::uint64_t size_ = 0;
};

}  // namespace orrery
