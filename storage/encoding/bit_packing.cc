#include "storage/encoding/bit_packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/encoding/bit_packing.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::uint32_t, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);
constexpr std::size_t kPrefetchWords = 512;

/// Shifting by a vector from memory takes half the work of shifting by a count in a register.
HWY_INLINE Vector ShiftCounts(std::size_t count) {
  alignas(64) static constexpr auto kCounts = [] {
    std::array<std::uint32_t, 32 * kLanes> counts{};
    for (std::size_t index = 0; index < counts.size(); ++index) {
      counts[index] = index / kLanes;
    }
    return counts;
  }();
  return hn::Load(kTag, kCounts.data() + count * kLanes);
}

enum class Align { kLow, kHigh };

/// A slot is the 32 numbers at one depth in the lanes. Calls `visit(slot, load)`, where
/// `load(lane)` gives numbers at one end of their 32 bits, with other numbers' bits beside them.
template <Align kAlign, typename Visitor>
HWY_INLINE void ForEachSlot(const std::uint32_t* words, unsigned width, std::size_t count,
                            Visitor visit) {
  std::size_t start = 0;
  for (std::size_t slot = 0; slot * kPackLanes < count; ++slot) {
    const std::size_t end = start + width;
    const auto word = [words](std::size_t index)
                          HWY_ATTR { return hn::LoadU(kTag, words + index); };
    if (end <= 32) {
      const Vector shift = ShiftCounts(kAlign == Align::kLow ? start : 32 - end);
      visit(slot, [&](std::size_t lane) HWY_ATTR {
        return kAlign == Align::kLow ? word(lane) >> shift : word(lane) << shift;
      });
    } else {
      const std::size_t dropped = kAlign == Align::kLow ? start : end - 32;
      const Vector right = ShiftCounts(dropped);
      const Vector left = ShiftCounts(32 - dropped);
      visit(slot, [&](std::size_t lane) HWY_ATTR {
        return hn::Or(word(lane) >> right, word(kPackLanes + lane) << left);
      });
    }
    start = end % 32;
    if (end >= 32) {
      // The processor's own prefetching stops at the end of each page.
      __builtin_prefetch(words + kPrefetchWords);
      __builtin_prefetch(words + kPrefetchWords + kPackLanes / 2);
      words += kPackLanes;
    }
  }
}

HWY_INLINE std::uint32_t BitsAbove(Vector numbers, Vector limit) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(kTag, hn::Gt(numbers, limit), reinterpret_cast<std::uint8_t*>(&bits));
  return bits;
}

HWY_INLINE void ClearBits(std::uint64_t* mask, std::size_t slot, std::uint32_t bits) {
  char* place = reinterpret_cast<char*>(mask) + slot * sizeof(bits);
  std::uint32_t half = 0;
  std::memcpy(&half, place, sizeof(half));
  half &= ~bits;
  std::memcpy(place, &half, sizeof(half));
}

void PackKernel(const std::uint32_t* numbers, std::size_t count, unsigned width,
                std::uint32_t* words) {
  for (std::size_t slot = 0; slot * kPackLanes < count; ++slot) {
    std::uint32_t* row = words + slot * width / 32 * kPackLanes;
    const int shift = static_cast<int>(slot * width % 32);
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      const Vector next = hn::LoadU(kTag, numbers + slot * kPackLanes + lane);
      hn::StoreU(hn::Or(hn::LoadU(kTag, row + lane), hn::ShiftLeftSame(next, shift)), kTag,
                 row + lane);
      if (shift + width > 32) {
        hn::StoreU(hn::ShiftRightSame(next, 32 - shift), kTag, row + kPackLanes + lane);
      }
    }
  }
}

void UnpackKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                  std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  const Vector width_mask = hn::Set(kTag, ~0U >> (32 - width));
  const Vector shifts = hn::Set(kTag, shift);
  const auto unpack = [&](auto scaled) HWY_ATTR {
    ForEachSlot<Align::kLow>(words, width, count, [=](std::size_t slot, auto load) HWY_ATTR {
      for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
        hn::StoreU(hn::Add(scaled(hn::And(load(lane), width_mask)), shifts), kTag,
                   out + slot * kPackLanes + lane);
      }
    });
  };
  if (scale == 1) {
    unpack([](Vector numbers) HWY_ATTR { return numbers; });
  } else {
    unpack([scale](Vector numbers) HWY_ATTR { return hn::Mul(numbers, hn::Set(kTag, scale)); });
  }
}

/// Requires: `high` fits the width.
void KeepPackedBetweenKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                             std::uint32_t low, std::uint32_t high, std::uint64_t* mask) {
  // At the high end, the bits below a number cannot change how it compares.
  const unsigned spare = 32 - width;
  const Vector lows = hn::Set(kTag, low << spare);
  const Vector spans = hn::Set(kTag, (high - low) << spare | ((1U << spare) - 1));
  ForEachSlot<Align::kHigh>(words, width, count, [=](std::size_t slot, auto load) HWY_ATTR {
    std::uint32_t outside = 0;
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      outside |= BitsAbove(hn::Sub(load(lane), lows), spans) << lane;
    }
    ClearBits(mask, slot, outside);
  });
}

/// The same for numbers of one bit, which must equal `wanted`. Requires: whole packs.
void KeepFlagsKernel(const std::uint32_t* words, std::size_t count, std::uint32_t wanted,
                     std::uint64_t* mask) {
  const Vector flip = hn::Set(kTag, wanted - 1);
  for (std::size_t pack = 0; pack < count / kPackRows; ++pack, words += kPackLanes) {
    __builtin_prefetch(words + 4 * kPackLanes);
    __builtin_prefetch(words + 4 * kPackLanes + kPackLanes / 2);
    std::array<std::uint64_t, kPackRows / 64> kept{};
    auto* bytes = reinterpret_cast<std::uint8_t*>(kept.data());
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      const Vector flags = hn::Xor(hn::LoadU(kTag, words + lane), flip);
#pragma unroll
      for (std::size_t slot = 0; slot < 32; ++slot) {
        const auto is_kept = hn::TestBit(flags, hn::Set(kTag, 1U << slot));
        if constexpr (kLanes >= 8) {
          hn::StoreMaskBits(kTag, is_kept, bytes + slot * 4 + lane / 8);
        } else {
          std::uint64_t bits = 0;
          hn::StoreMaskBits(kTag, is_kept, reinterpret_cast<std::uint8_t*>(&bits));
          bytes[slot * 4 + lane / 8] |= bits << (lane % 8);
        }
      }
    }
    for (const std::uint64_t bits : kept) {
      *mask++ &= bits;
    }
  }
}

void GatherPackedKernel(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                        std::size_t count, std::uint32_t scale, std::uint32_t shift,
                        std::uint32_t* out) {
  const hn::RebindToSigned<Tag> index_tag;
  const Vector low_bits = hn::Set(kTag, 31);
  std::size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const Vector row = hn::LoadU(kTag, rows + done);
    const auto word_of = [&](Vector bit) HWY_ATTR {
      const Vector index = hn::Or(hn::AndNot(low_bits, bit), hn::And(row, low_bits));
      return hn::GatherIndex(kTag, words, hn::BitCast(index_tag, index));
    };
    const Vector bit = hn::Mul(hn::ShiftRight<5>(row), hn::Set(kTag, width));
    // Where a number lies in one word, what the second gather adds is masked off again.
    const Vector low = word_of(bit) >> hn::And(bit, low_bits);
    const Vector high = word_of(hn::Add(bit, hn::Set(kTag, width - 1)))
                        << hn::And(hn::Sub(hn::Zero(kTag), bit), low_bits);
    const Vector number = hn::And(hn::Or(low, high), hn::Set(kTag, ~0U >> (32 - width)));
    hn::StoreU(hn::Add(hn::Mul(number, hn::Set(kTag, scale)), hn::Set(kTag, shift)), kTag,
               out + done);
  }
  for (; done < count; ++done) {
    out[done] = PackedNumber(words, width, rows[done]) * scale + shift;
  }
}

void KeepBetweenKernel(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                       std::uint32_t high, std::uint64_t* mask) {
  const Vector lows = hn::Set(kTag, low);
  const Vector spans = hn::Set(kTag, high - low);
  std::size_t row = 0;
  for (; row + kPackLanes <= count; row += kPackLanes) {
    std::uint32_t outside = 0;
    for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
      outside |= BitsAbove(hn::Sub(hn::LoadU(kTag, numbers + row + lane), lows), spans) << lane;
    }
    ClearBits(mask, row / kPackLanes, outside);
  }
  for (; row < count; ++row) {
    mask[row / 64] &= ~(std::uint64_t{numbers[row] - low > high - low} << (row % 64));
  }
}

void TranslateKernel(const std::uint32_t* table, std::size_t table_size, std::uint32_t* numbers,
                     std::size_t count) {
  const hn::RebindToSigned<Tag> signed_tag;
  std::size_t row = 0;
  if (table_size <= kLanes) {
    std::array<std::uint32_t, kLanes> padded{};
    std::copy_n(table, table_size, padded.begin());
    const Vector lanes = hn::LoadU(kTag, padded.data());
    for (; row + kLanes <= count; row += kLanes) {
      const auto places = hn::IndicesFromVec(kTag, hn::LoadU(kTag, numbers + row));
      hn::StoreU(hn::TableLookupLanes(lanes, places), kTag, numbers + row);
    }
  }
  for (; row + kLanes <= count; row += kLanes) {
    const auto places = hn::BitCast(signed_tag, hn::LoadU(kTag, numbers + row));
    hn::StoreU(hn::GatherIndex(kTag, table, places), kTag, numbers + row);
  }
  for (; row < count; ++row) {
    numbers[row] = table[numbers[row]];
  }
}

void WidenKernel(const std::uint32_t* HWY_RESTRICT offsets, std::size_t count, std::int64_t base,
                 std::uint64_t step, std::int64_t* HWY_RESTRICT values) {
  for (std::size_t row = 0; row < count; ++row) {
    values[row] = static_cast<std::int64_t>(base + step * offsets[row]);
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(PackKernel);
HWY_EXPORT(UnpackKernel);
HWY_EXPORT(KeepPackedBetweenKernel);
HWY_EXPORT(KeepFlagsKernel);
HWY_EXPORT(GatherPackedKernel);
HWY_EXPORT(KeepBetweenKernel);
HWY_EXPORT(TranslateKernel);
HWY_EXPORT(WidenKernel);

void Pack(const std::uint32_t* numbers, std::size_t count, unsigned width, std::uint32_t* words) {
  if (width > 0) {
    HWY_DYNAMIC_DISPATCH(PackKernel)(numbers, count, width, words);
  }
}

void Unpack(const std::uint32_t* words, unsigned width, std::size_t count, std::uint32_t scale,
            std::uint32_t shift, std::uint32_t* out) {
  if (width > 0) {
    HWY_DYNAMIC_DISPATCH(UnpackKernel)(words, width, count, scale, shift, out);
  } else {
    std::fill_n(out, count, shift);
  }
}

void KeepPackedBetween(const std::uint32_t* words, unsigned width, std::size_t count,
                       std::uint32_t low, std::uint32_t high, std::uint64_t* mask) {
  high = std::min<std::uint64_t>(high, (std::uint64_t{1} << width) - 1);
  if (low > high) {
    std::fill_n(mask, MaskWords(count), 0);
  } else if (width == 1 && low == high && count % kPackRows == 0) {
    HWY_DYNAMIC_DISPATCH(KeepFlagsKernel)(words, count, low, mask);
  } else if (width > 0) {
    HWY_DYNAMIC_DISPATCH(KeepPackedBetweenKernel)(words, width, count, low, high, mask);
  }
}

void GatherPacked(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                  std::size_t count, std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(GatherPackedKernel)(words, width, rows, count, scale, shift, out);
}

void KeepBetween(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                 std::uint32_t high, std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepBetweenKernel)(numbers, count, low, high, mask);
}

void Translate(const std::uint32_t* table, std::size_t table_size, std::uint32_t* numbers,
               std::size_t count) {
  HWY_DYNAMIC_DISPATCH(TranslateKernel)(table, table_size, numbers, count);
}

void Pick(const std::uint32_t* numbers, std::uint32_t first_row, const std::uint32_t* rows,
          std::size_t count, std::uint32_t* out) {
#pragma clang loop unroll_count(8)
  for (std::size_t index = 0; index < count; ++index) {
    out[index] = numbers[std::size_t{rows[index]} - first_row];
  }
}

void Widen(const std::uint32_t* offsets, std::size_t count, std::int64_t base, std::uint64_t step,
           std::int64_t* values) {
  HWY_DYNAMIC_DISPATCH(WidenKernel)(offsets, count, base, step, values);
}

}  // namespace orrery
#endif
