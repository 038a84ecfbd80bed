#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace orrery {

/// Up to `kMaxBlockRows` 64-bit integers, each stored as `base + step * offset`.
/// A cheap view of encoded bytes.
class IntegerStream {
 public:
  /// The numbers are stored in files.
  enum class Layout : std::uint8_t { kPacked = 1, kRuns = 2, kDeltas = 3, kWide = 4, kRepeats = 5 };

  enum class Runs : std::uint8_t {
    kOnlyLong,
    kShortToo,  ///< Where they halve the size, as among rows that are mostly NULL.
  };

  /// Appends `values` in the layout that suits them. Requires: from 1 to `kMaxBlockRows`.
  static void Encode(std::span<const std::int64_t> values, std::string& bytes,
                     Runs runs = Runs::kOnlyLong);
  [[nodiscard]] static IntegerStream Repeat(std::int64_t value, std::size_t count);

  IntegerStream() = default;
  /// Takes the stream off the front of `bytes`. Throws: kDataLoss if it is malformed.
  IntegerStream(std::string_view& bytes, std::size_t count);

  /// Requires: `factor` is positive, and no product overflows.
  void MultiplyBy(std::int64_t factor) {
    base_ *= factor;
    step_ *= factor;
  }

  [[nodiscard]] std::string_view LayoutName() const;
  [[nodiscard]] std::size_t size() const { return count_; }
  /// The least value.
  [[nodiscard]] std::int64_t base() const { return base_; }
  /// A divisor of the difference between any two values.
  [[nodiscard]] std::uint64_t step() const { return step_; }
  /// Whether every offset fits 32 bits.
  [[nodiscard]] bool is_narrow() const { return is_narrow_; }

  /// For `PackedNumber`. Null unless the offsets are packed as they are.
  [[nodiscard]] const std::uint32_t* packed_offsets() const {
    return layout_ == Layout::kPacked ? words_ : nullptr;
  }
  [[nodiscard]] unsigned width() const { return width_; }

  /// If the rows repeat in short runs: a packed stream with a row for each run, so that a test need
  /// not be made on every row.
  [[nodiscard]] std::optional<IntegerStream> RunValues() const;
  /// Clears the bit in `mask` of each row whose run has none in `run_mask`. Requires: `RunValues`.
  void KeepRuns(const std::uint64_t* run_mask, std::uint64_t* mask) const;

  /// Here and below `rows` never descend, and nothing is written past the last result.
  void Decode(std::int64_t* values) const;
  void Gather(std::span<const std::uint32_t> rows, std::int64_t* values) const;

  /// These write `offset * scale + shift`, wrapping around. Requires: `is_narrow()`.
  void DecodeOffsets(std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) const;
  void GatherOffsets(std::span<const std::uint32_t> rows, std::uint32_t scale, std::uint32_t shift,
                     std::uint32_t* out) const;

  /// Clears the bit in `mask` of each row whose value is not from `low` to `high`.
  void KeepBetween(std::int64_t low, std::int64_t high, std::uint64_t* mask) const;

 private:
  /// These two require the wide layout.
  [[nodiscard]] std::uint64_t WideOffset(std::size_t row) const;
  void KeepWideBetween(std::uint64_t least, std::uint64_t most, std::uint64_t* mask) const;

  /// These read the pack that starts at row `first`, and may fill all of `out`. Not for repeats.
  [[nodiscard]] std::size_t PackSize(std::size_t first) const;
  void UnpackOffsets(std::size_t first, std::uint32_t scale, std::uint32_t shift,
                     std::uint32_t* out) const;
  void UnpackValues(std::size_t first, std::int64_t* out) const;

  Layout layout_ = Layout::kPacked;
  std::uint8_t width_ = 0;
  bool is_narrow_ = true;
  std::uint32_t run_count_ = 0;
  std::size_t count_ = 0;
  std::int64_t base_ = 0;
  std::uint64_t step_ = 1;
  /// Packed: the offsets. Runs and repeats: each run's offset. Deltas: the differences. Wide: the
  /// high halves.
  const std::uint32_t* words_ = nullptr;
  /// Runs: each run's end. Wide: the low halves.
  const std::uint32_t* extra_ = nullptr;
  /// Deltas: the offset before each pack.
  const std::uint64_t* anchors_ = nullptr;
  /// Repeats: a bit for each row that starts a run.
  const std::uint64_t* starts_ = nullptr;
};

}  // namespace orrery
