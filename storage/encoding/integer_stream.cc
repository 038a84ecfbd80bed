#include "storage/encoding/integer_stream.h"

#include <algorithm>
#include <array>
#include <bit>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/block_encoder.h"
#include "storage/encoding/stream_kernels.h"

namespace orrery {
namespace {

using Rows = std::span<const std::uint32_t>;
template <typename T>
struct alignas(64) PackBuffer : std::array<T, kPackRows> {};
struct alignas(64) BlockBuffer : std::array<std::uint32_t, kMaxBlockRows + kPackLanes> {};
using BlockMask = std::array<std::uint64_t, MaskWords(kMaxBlockRows)>;

/// With fewer rows than one in this many, reading them singly beats unpacking.
constexpr std::size_t kSparseRepeatsRatio = 8;
constexpr std::size_t kSparseWideRatio = 6;
constexpr std::size_t kShortRunRows = 64;

/// Calls `visit(first_row_of_pack, index_of_first_row, rows_in_pack)` for each pack that has rows.
template <typename Visitor>
void ForEachPack(Rows rows, Visitor visit) {
  for (std::size_t index = 0; index < rows.size();) {
    const std::size_t first = rows[index] / kPackRows * kPackRows;
    const std::size_t end =
        std::lower_bound(rows.begin() + index, rows.end(), first + kPackRows) - rows.begin();
    visit(first, index, rows.subspan(index, end - index));
    index = end;
  }
}

void ClearRange(std::uint64_t* mask, std::size_t first, std::size_t end) {
  while (first < end) {
    const std::size_t bits = std::min(64 - first % 64, end - first);
    mask[first / 64] &= ~(~std::uint64_t{0} >> (64 - bits) << (first % 64));
    first += bits;
  }
}

BlockMask AllRows() { return kAllNullBits; }

}  // namespace

IntegerStream::IntegerStream(std::string_view& bytes, std::size_t count) : count_(count) {
  const StreamHeader& header = *TakePart<StreamHeader>(bytes, 1);
  layout_ = static_cast<Layout>(header.layout);
  width_ = header.width;
  is_narrow_ = header.is_narrow != 0;
  run_count_ = header.run_count;
  base_ = header.base;
  step_ = header.step;
  CheckBlock(width_ <= 32 && step_ > 0);
  if (layout_ == Layout::kRuns) {
    words_ = TakePart<std::uint32_t>(bytes, run_count_);
    extra_ = TakePart<std::uint32_t>(bytes, run_count_);
    CheckBlock(is_narrow_ && run_count_ > 0 && extra_[run_count_ - 1] == count &&
               std::is_sorted(extra_, extra_ + run_count_));
    return;
  }
  if (layout_ == Layout::kRepeats) {
    words_ = TakePart<std::uint32_t>(bytes, PackedWords(run_count_, width_));
    starts_ = TakePart<std::uint64_t>(bytes, MaskWords(count));
    CheckBlock(is_narrow_ && width_ > 0 && (starts_[0] & 1) != 0 && run_count_ <= count &&
               CountRuns(starts_, count) == run_count_);
    return;
  }
  words_ = TakePart<std::uint32_t>(bytes, PackedWords(count, width_));
  if (layout_ == Layout::kDeltas) {
    anchors_ = TakePart<std::uint64_t>(bytes, (count + kPackRows - 1) / kPackRows);
  } else if (layout_ == Layout::kWide) {
    extra_ = TakePart<std::uint32_t>(bytes, PackedWords(count, 32));
    CheckBlock(!is_narrow_ && width_ > 0);
  } else {
    CheckBlock(layout_ == Layout::kPacked && is_narrow_);
  }
}

IntegerStream IntegerStream::Repeat(std::int64_t value, std::size_t count) {
  static constexpr std::uint32_t kNoWords = 0;
  IntegerStream stream;
  stream.count_ = count;
  stream.base_ = value;
  stream.words_ = &kNoWords;
  return stream;
}

std::string_view IntegerStream::LayoutName() const {
  if (layout_ == Layout::kRuns) {
    return "run-length";
  }
  if (layout_ == Layout::kDeltas) {
    return "delta";
  }
  if (layout_ == Layout::kRepeats) {
    return "repeats";
  }
  return width_ == 0 ? "constant" : "bit-packed";
}

std::optional<IntegerStream> IntegerStream::RunValues() const {
  if (layout_ != Layout::kRepeats) {
    return std::nullopt;
  }
  IntegerStream runs = *this;
  runs.layout_ = Layout::kPacked;
  runs.count_ = run_count_;
  return runs;
}

void IntegerStream::KeepRuns(const std::uint64_t* run_mask, std::uint64_t* mask) const {
  KeepRowsOfRuns(run_mask, starts_, count_, mask);
}

std::uint64_t IntegerStream::WideOffset(std::size_t row) const {
  return std::uint64_t{PackedNumber(words_, width_, row)} << 32 | extra_[row];
}

std::size_t IntegerStream::PackSize(std::size_t first) const {
  return std::min(kPackRows, count_ - first);
}

void IntegerStream::UnpackOffsets(std::size_t first, std::uint32_t scale, std::uint32_t shift,
                                  std::uint32_t* out) const {
  const std::size_t size = PackSize(first);
  if (layout_ == Layout::kRuns) {
    std::size_t run = std::upper_bound(extra_, extra_ + run_count_, first) - extra_;
    for (std::size_t row = 0; row < size; ++run) {
      const std::size_t end = std::min(extra_[run] - first, size);
      const std::uint32_t value = words_[run] * scale + shift;
      // A fixed count costs a short run no branch on its length. The next run overwrites the rest.
      if (end - row <= kShortRunRows && row + kShortRunRows <= kPackRows) {
        std::fill_n(out + row, kShortRunRows, value);
      } else {
        std::fill(out + row, out + end, value);
      }
      row = end;
    }
    return;
  }
  const std::uint32_t* words = words_ + PackedWords(first, width_);
  if (layout_ == Layout::kPacked) {
    Unpack(words, width_, size, scale, shift, out);
    return;
  }
  Unpack(words, width_, size, scale, 0, out);
  RunningTotals(out, size, static_cast<std::uint32_t>(anchors_[first / kPackRows]) * scale + shift,
                out);
}

void IntegerStream::UnpackValues(std::size_t first, std::int64_t* out) const {
  const std::size_t size = PackSize(first);
  PackBuffer<std::uint32_t> numbers;
  if (is_narrow_) {
    UnpackOffsets(first, 1, 0, numbers.data());
    Widen(numbers.data(), size, base_, step_, out);
    return;
  }
  Unpack(words_ + PackedWords(first, width_), width_, size, 1, 0, numbers.data());
  if (layout_ == Layout::kWide) {
    JoinHalves(numbers.data(), extra_ + first, size, base_, step_, out);
    return;
  }
  std::uint64_t offset = anchors_[first / kPackRows];
  for (std::size_t row = 0; row < size; ++row) {
    offset += numbers[row];
    out[row] = static_cast<std::int64_t>(base_ + step_ * offset);
  }
}

void IntegerStream::Decode(std::int64_t* values) const {
  if (layout_ == Layout::kRepeats) {
    BlockBuffer offsets;
    DecodeOffsets(1, 0, offsets.data());
    Widen(offsets.data(), count_, base_, step_, values);
    return;
  }
  for (std::size_t first = 0; first < count_; first += kPackRows) {
    UnpackValues(first, values + first);
  }
}

void IntegerStream::DecodeOffsets(std::uint32_t scale, std::uint32_t shift,
                                  std::uint32_t* out) const {
  if (layout_ == Layout::kRepeats) {
    BlockBuffer numbers;
    Unpack(words_, width_, run_count_, scale, shift, numbers.data());
    SpreadRuns(numbers.data(), starts_, count_, out);
    return;
  }
  std::size_t first = 0;
  for (; first + kPackRows <= count_; first += kPackRows) {
    UnpackOffsets(first, scale, shift, out + first);
  }
  if (first < count_) {
    PackBuffer<std::uint32_t> last;
    UnpackOffsets(first, scale, shift, last.data());
    std::copy_n(last.begin(), count_ - first, out + first);
  }
}

void IntegerStream::GatherOffsets(Rows rows, std::uint32_t scale, std::uint32_t shift,
                                  std::uint32_t* out) const {
  if (layout_ == Layout::kRepeats) {
    BlockBuffer numbers;
    if (rows.size() * kSparseRepeatsRatio < count_) {
      FindRuns(starts_, rows, numbers.data());
      RunValues()->GatherOffsets({numbers.data(), rows.size()}, scale, shift, out);
    } else {
      DecodeOffsets(scale, shift, numbers.data());
      Pick(numbers.data(), 0, rows.data(), rows.size(), out);
    }
  } else if (layout_ == Layout::kPacked && width_ == 0) {
    std::fill_n(out, rows.size(), shift);
  } else if (layout_ == Layout::kPacked) {
    GatherPacked(words_, width_, rows.data(), rows.size(), scale, shift, out);
  } else {
    PackBuffer<std::uint32_t> numbers;
    ForEachPack(rows, [&](std::size_t first, std::size_t index, Rows in_pack) {
      UnpackOffsets(first, scale, shift, numbers.data());
      Pick(numbers.data(), first, in_pack.data(), in_pack.size(), out + index);
    });
  }
}

void IntegerStream::Gather(Rows rows, std::int64_t* values) const {
  if (is_narrow_) {
    std::array<std::uint32_t, 16 * kPackRows> offsets;
    for (std::size_t index = 0; index < rows.size(); index += offsets.size()) {
      const Rows part = rows.subspan(index, std::min(offsets.size(), rows.size() - index));
      GatherOffsets(part, 1, 0, offsets.data());
      Widen(offsets.data(), part.size(), base_, step_, values + index);
    }
    return;
  }
  if (layout_ == Layout::kWide && rows.size() * kSparseWideRatio < count_) {
    for (const std::uint32_t row : rows) {
      *values++ = static_cast<std::int64_t>(base_ + step_ * WideOffset(row));
    }
    return;
  }
  PackBuffer<std::int64_t> pack;
  ForEachPack(rows, [&](std::size_t first, std::size_t index, Rows in_pack) {
    UnpackValues(first, pack.data());
    for (const std::uint32_t row : in_pack) {
      values[index++] = pack[row - first];
    }
  });
}

void IntegerStream::KeepWideBetween(std::uint64_t least, std::uint64_t most,
                                    std::uint64_t* mask) const {
  // The high half decides, unless it is that of a bound.
  const std::uint32_t lowest = least >> 32;
  const std::uint32_t highest = most >> 32;
  KeepPackedBetween(words_, width_, count_, lowest, highest, mask);
  BlockMask inside{};
  if (highest - lowest > 1) {
    inside = AllRows();
    KeepPackedBetween(words_, width_, count_, lowest + 1, highest - 1, inside.data());
  }
  for (std::size_t word = 0; word < MaskWords(count_); ++word) {
    for (std::uint64_t open = mask[word] & ~inside[word]; open != 0; open &= open - 1) {
      const int bit = std::countr_zero(open);
      const std::size_t row = word * 64 + bit;
      const bool is_outside = row >= count_ || WideOffset(row) - least > most - least;
      mask[word] &= ~(std::uint64_t{is_outside} << bit);
    }
  }
}

void IntegerStream::KeepBetween(std::int64_t low, std::int64_t high, std::uint64_t* mask) const {
  if (layout_ == Layout::kDeltas && !is_narrow_) {
    PackBuffer<std::int64_t> pack;
    for (std::size_t first = 0; first < count_; first += kPackRows) {
      UnpackValues(first, pack.data());
      for (std::size_t row = first; row < first + PackSize(first); ++row) {
        const bool outside = pack[row - first] < low || pack[row - first] > high;
        mask[row / 64] &= ~(std::uint64_t{outside} << (row % 64));
      }
    }
    return;
  }
  const auto distance = [&](std::int64_t value) {
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(base_);
  };
  const std::uint64_t least = low <= base_ ? 0 : (distance(low) - 1) / step_ + 1;
  const std::uint64_t most = std::min(distance(high) / step_, is_narrow_ ? ~0U : ~std::uint64_t{0});
  if (high < base_ || least > most) {
    ClearRange(mask, 0, count_);
  } else if (layout_ == Layout::kPacked) {
    KeepPackedBetween(words_, width_, count_, least, most, mask);
  } else if (layout_ == Layout::kWide) {
    KeepWideBetween(least, most, mask);
  } else if (layout_ == Layout::kRepeats) {
    BlockMask run_mask = AllRows();
    KeepPackedBetween(words_, width_, run_count_, least, most, run_mask.data());
    KeepRuns(run_mask.data(), mask);
  } else if (layout_ == Layout::kRuns) {
    for (std::size_t run = 0; run < run_count_; ++run) {
      if (words_[run] < least || words_[run] > most) {
        ClearRange(mask, run == 0 ? 0 : extra_[run - 1], extra_[run]);
      }
    }
  } else {
    PackBuffer<std::uint32_t> numbers;
    for (std::size_t first = 0; first < count_; first += kPackRows) {
      UnpackOffsets(first, 1, 0, numbers.data());
      orrery::KeepBetween(numbers.data(), PackSize(first), least, most, mask + first / 64);
    }
  }
}

}  // namespace orrery
