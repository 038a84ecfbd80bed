#include "engine/scan/rows/scattered_column.h"

#include <array>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"

namespace orrery::scan {
namespace {

constexpr std::size_t kPrefetchRows = 256;

/// Any offsets serve for a constant block, whose step is taken as 0.
constexpr std::array<std::uint32_t, PackedWords(kMaxBlockRows, 1)> kAnyOffsets{};

/// Row 0 stands alone, so the first segment's blocks each get a stretch of their own.
std::size_t StretchOf(std::uint64_t row) { return (row + kMaxBlockRows - 1) / kMaxBlockRows; }

}  // namespace

ScatteredColumn::ScatteredColumn(std::span<const Piece> pieces, std::size_t column,
                                 bool wants_codes)
    : pieces_(pieces), column_(column), wants_codes_(wants_codes), entries_(pieces.size()) {
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const Piece& piece = pieces[index];
    entries_[index].first_row = piece.first_row;
    entries_[index].row_count = piece.row_count;
    first_entries_.resize(StretchOf(piece.first_row + piece.row_count - 1) + 1, index);
    if (!piece.is_block() || piece.statistics(column).all_null()) {
      entries_[index].null_bits = kAllNullBits.data();
      entries_[index].words = kAnyOffsets.data();
    }
  }
}

const std::uint32_t* ScatteredColumn::Open(Entry& entry) {
  const MutexLock lock(mutex_);
  if (entry.is_unreadable || entry.words != nullptr) {
    return entry.words;
  }
  const ColumnBlock& block = opened_.emplace_back(pieces_[&entry - entries_.data()].Read(column_));
  const IntegerStream& stream = block.integers();
  entry.is_unreadable = block.is_coded() != wants_codes_ || block.is_translated() ||
                        stream.packed_offsets() == nullptr;
  if (entry.is_unreadable) {
    return nullptr;
  }
  entry.null_bits = block.null_bits();
  entry.base = stream.base();
  if (stream.width() == 0) {
    return entry.words = kAnyOffsets.data();
  }
  entry.step = stream.step();
  entry.width = stream.width();
  return entry.words = stream.packed_offsets();
}

template <typename Writer>
std::vector<std::uint32_t> ScatteredColumn::Read(std::span<const std::uint32_t> rows,
                                                 Writer write) {
  std::vector<std::uint32_t> unread;
  Entry* const entries = entries_.data();
  const std::uint32_t* const first_entries = first_entries_.data();
  const Entry* refused = nullptr;
  // All the words of a batch are asked for before the first is needed.
  struct Located {
    const Entry* entry;
    std::uint32_t place;
    std::uint32_t row;
  };
  std::array<Located, kPrefetchRows> batch;
  for (std::uint32_t place = 0; place < rows.size();) {
    std::size_t count = 0;
    for (; count < batch.size() && place < rows.size(); ++place) {
      Entry* entry = entries + first_entries[StretchOf(rows[place])];
      while (rows[place] - entry->first_row >= entry->row_count) {
        ++entry;
      }
      const std::uint32_t* words = entry->words.load(std::memory_order_acquire);
      if (words == nullptr) [[unlikely]] {
        words = entry == refused ? nullptr : Open(*entry);
        if (words == nullptr) {
          refused = entry;
          unread.push_back(place);
          continue;
        }
      }
      const std::uint32_t row = rows[place] - entry->first_row;
      PrefetchPackedNumber(words, entry->width, row);
      batch[count++] = {entry, place, row};
    }
    for (const auto& [entry, at, row] : std::span(batch).first(count)) {
      const std::uint32_t* words = entry->words.load(std::memory_order_relaxed);
      write(at, entry->base + entry->step * PackedNumber(words, entry->width, row),
            entry->null_bits, row);
    }
  }
  return unread;
}

std::vector<std::uint32_t> ScatteredColumn::ReadCodes(std::span<const std::uint32_t> rows,
                                                      std::uint32_t* codes) {
  return Read(rows, [codes](std::size_t place, std::uint64_t code, const std::uint64_t* /*nulls*/,
                            std::uint32_t /*row*/) { codes[place] = code; });
}

std::vector<std::uint32_t> ScatteredColumn::ReadIntegers(std::span<const std::uint32_t> rows,
                                                         std::int64_t* values,
                                                         std::uint8_t* nulls) {
  return Read(rows, [values, nulls](std::size_t place, std::uint64_t value,
                                    const std::uint64_t* null_bits, std::uint32_t row) {
    values[place] = static_cast<std::int64_t>(value);
    nulls[place] = null_bits != nullptr ? null_bits[row / 64] >> (row % 64) & 1 : 0;
  });
}

}  // namespace orrery::scan
