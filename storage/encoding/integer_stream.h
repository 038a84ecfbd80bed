#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace orrery {

/// Up to `kMaxBlockRows` 64-bit integers, each stored as `base + step * offset`.
/// A cheap view of encoded bytes.
class IntegerStream {
 public:
  /// The numbers are stored in files.
  enum class Layout : std::uint8_t { kPacked = 1, kRuns = 2, kDeltas = 3, kWide = 4 };

  /// Appends `values` in their smallest layout. Requires: at least one.
  static void Encode(std::span<const std::int64_t> values, std::string& bytes);

  IntegerStream() = default;
  /// Takes the stream off the front of `bytes`. Throws: kDataLoss if it is malformed.
  IntegerStream(std::string_view& bytes, std::size_t count);

  [[nodiscard]] Layout layout() const { return layout_; }
  [[nodiscard]] std::string_view LayoutName() const;
  [[nodiscard]] std::int64_t base() const { return base_; }
  [[nodiscard]] std::uint64_t step() const { return step_; }
  /// Whether every offset fits 32 bits.
  [[nodiscard]] bool is_narrow() const { return layout_ != Layout::kWide; }

  /// Each of these reads rows `first` to `first + count - 1`, where `first` is a multiple of
  /// `kPackRows`, and may write up to the next such multiple.
  void Decode(std::size_t first, std::size_t count, std::int64_t* values) const;
  /// Writes `offset * scale + shift`, wrapping around. Requires: `is_narrow()`.
  void DecodeOffsets(std::size_t first, std::size_t count, std::uint32_t scale, std::uint32_t shift,
                     std::uint32_t* out) const;

  /// The same for some rows, which ascend. These may write up to the next multiple of 16.
  void Gather(std::span<const std::uint32_t> rows, std::int64_t* values) const;
  void GatherOffsets(std::span<const std::uint32_t> rows, std::uint32_t scale, std::uint32_t shift,
                     std::uint32_t* out) const;

  /// Clears the bit in `mask`, which starts at row `first`, of each row whose offset is not from
  /// `low` to `high`. Requires: `is_narrow()`, and `first` as above.
  void KeepOffsetsBetween(std::size_t first, std::size_t count, std::uint32_t low,
                          std::uint32_t high, std::uint64_t* mask) const;

 private:
  [[nodiscard]] const std::uint32_t* Pack(const std::uint32_t* words, std::size_t first,
                                          unsigned width) const;
  void DecodeRuns(std::size_t first, std::size_t count, std::uint32_t scale, std::uint32_t shift,
                  std::uint32_t* out) const;

  Layout layout_ = Layout::kPacked;
  std::uint8_t width_ = 0;
  std::uint32_t run_count_ = 0;
  std::size_t count_ = 0;
  std::int64_t base_ = 0;
  std::uint64_t step_ = 1;
  /// Packed: the offsets. Runs: each run's offset. Deltas: the differences. Wide: the high halves.
  const std::uint32_t* words_ = nullptr;
  /// Runs: each run's end. Deltas: the offset before each pack. Wide: the low halves.
  const std::uint32_t* extra_ = nullptr;
};

}  // namespace orrery
