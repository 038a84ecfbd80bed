#include "engine/scan/filters/stream_ranges.h"

#include <algorithm>

namespace orrery::scan {
namespace {

NumberRanges OffsetRanges(const IntegerStream& stream, const ValueRanges& ranges) {
  const auto distance = [&](std::int64_t value) {
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(stream.base());
  };
  NumberRanges offsets;
  for (const auto [low, high] : ranges) {
    const std::uint64_t least = low <= stream.base() ? 0 : (distance(low) - 1) / stream.step() + 1;
    const std::uint64_t most = std::min<std::uint64_t>(distance(high) / stream.step(), ~0U);
    if (high >= stream.base() && least <= most) {
      offsets.push_back({static_cast<std::uint32_t>(least), static_cast<std::uint32_t>(most)});
    }
  }
  return offsets;
}

}  // namespace

bool TryKeepInRanges(const IntegerStream& stream, const ValueRanges& ranges, RowMask& mask) {
  if (ranges.size() == 1) {
    stream.KeepBetween(ranges[0].low, ranges[0].high, mask.words());
    return true;
  }
  if (const std::optional<IntegerStream> runs = stream.RunValues()) {
    RowMask kept(runs->size());
    KeepPackedInRanges(runs->packed_offsets(), runs->width(), runs->size(),
                       OffsetRanges(*runs, ranges), kept.words());
    stream.KeepRuns(kept.words(), mask.words());
    return true;
  }
  if (stream.packed_offsets() == nullptr) {
    return false;
  }
  KeepPackedInRanges(stream.packed_offsets(), stream.width(), mask.size(),
                     OffsetRanges(stream, ranges), mask.words());
  return true;
}

double PackedTestCost(const Piece& piece, std::size_t column) {
  constexpr double kBitsOfUnitCost = 16;
  // What any stream costs beyond its numbers, and what the starts of runs do.
  constexpr double kOverheadBits = 2;
  if (!piece.is_block() || !piece.segment->IsInFile(piece.block, column)) {
    return 1;
  }
  const ColumnBlock block = piece.Read(column);
  const IntegerStream& stream = block.integers();
  double bits = stream.packed_offsets() != nullptr ? stream.width() : kBitsOfUnitCost;
  if (const std::optional<IntegerStream> runs = stream.RunValues()) {
    bits = kOverheadBits + static_cast<double>(runs->width() * runs->size()) / piece.row_count;
  }
  return (kOverheadBits + bits) / kBitsOfUnitCost;
}

}  // namespace orrery::scan
