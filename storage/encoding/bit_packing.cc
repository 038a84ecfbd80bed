#include "storage/encoding/bit_packing.h"

#include <algorithm>
#include <array>
#include <bit>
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
constexpr std::size_t kPrefetchWords = 1024;
constexpr std::size_t kLineWords = 16;
constexpr hn::RebindToSigned<Tag> kSignedTag;
constexpr std::uint32_t kSignBit = 1U << 31;

/// Asks for the words that `ForEachSlot` reads before its own prefetching has taken hold.
HWY_INLINE void PrefetchStart(const std::uint32_t* words) {
  for (std::size_t word = 0; word < kPrefetchWords; word += kLineWords) {
    __builtin_prefetch(words + word);
  }
}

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

/// A bit for each lane of a slot, from the masks that `test(lane)` gives.
template <typename Test>
HWY_INLINE std::uint32_t SlotBits(Test test) {
#if HWY_TARGET == HWY_AVX2
  // Narrowing four masks into one takes half the instructions of reading each.
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(test(0).raw, test(8).raw),
                                           _mm256_packs_epi32(test(16).raw, test(24).raw));
  return _mm256_movemask_epi8(
      _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
#else
  std::uint32_t slot = 0;
  for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(kSignedTag, test(lane), reinterpret_cast<std::uint8_t*>(&bits));
    slot |= bits << lane;
  }
  return slot;
#endif
}

/// Tests numbers that lie `spare` bits above the low end, where the bits below them cannot change
/// how they compare. With the sign flipped, one signed comparison tests both ends of a range.
template <std::size_t kCount>
class RangeTest {
 public:
  HWY_INLINE RangeTest(std::span<const NumberRange> ranges, unsigned spare) {
    for (std::size_t index = 0; index < kCount; ++index) {
      const auto [low, high] = ranges[std::min(index, ranges.size() - 1)];
      lows_[index] = (low << spare) ^ kSignBit;
      spans_[index] = ((high - low) << spare | ((1U << spare) - 1)) ^ kSignBit;
    }
  }

  HWY_INLINE auto IsOutside(Vector numbers) const {
    const auto misses = [&](std::size_t index) HWY_ATTR {
      return hn::Gt(hn::BitCast(kSignedTag, hn::Sub(numbers, hn::Set(kTag, lows_[index]))),
                    hn::Set(kSignedTag, spans_[index]));
    };
    auto outside = misses(0);
#pragma unroll
    for (std::size_t index = 1; index < kCount; ++index) {
      outside = hn::And(outside, misses(index));
    }
    return outside;
  }

 private:
  std::array<std::uint32_t, kCount> lows_;
  std::array<std::uint32_t, kCount> spans_;
};

template <typename Visitor>
HWY_INLINE void WithRangeTest(std::span<const NumberRange> ranges, unsigned spare, Visitor visit) {
  if (ranges.size() == 1) {
    visit(RangeTest<1>(ranges, spare));
  } else if (ranges.size() == 2) {
    visit(RangeTest<2>(ranges, spare));
  } else if (ranges.size() <= 4) {
    visit(RangeTest<4>(ranges, spare));
  } else {
    visit(RangeTest<kMaxRanges>(ranges, spare));
  }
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

void UnpackMarkedKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                        const std::uint64_t* mask, std::size_t kept, std::uint32_t scale,
                        std::uint32_t shift, std::uint32_t* out) {
  PrefetchStart(words);
  const Vector width_mask = hn::Set(kTag, ~0U >> (32 - width));
  const auto* marks = reinterpret_cast<const std::uint8_t*>(mask);
  // Whole vectors are stored, so the last numbers take a detour.
  std::array<std::uint32_t, 2 * kPackLanes> last;
  std::uint32_t* const end = out + kept;
  std::size_t detoured = 0;
  std::uintptr_t limit = reinterpret_cast<std::uintptr_t>(end) - kPackLanes * sizeof(*out);
  const auto unpack = [&](auto scaled) HWY_ATTR {
    ForEachSlot<Align::kLow>(words, width, count, [&](std::size_t slot, auto load) HWY_ATTR {
      if (reinterpret_cast<std::uintptr_t>(out) > limit) [[unlikely]] {
        detoured = end - out;
        out = last.data();
        limit = ~std::uintptr_t{0};
      }
#pragma unroll
      for (std::size_t lane = 0; lane < kPackLanes; lane += kLanes) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, marks + slot * 4 + lane / 8, (kLanes + 7) / 8);
        bits = bits >> (lane % 8) & ((1U << kLanes) - 1);
        Vector numbers = hn::Add(scaled(hn::And(load(lane), width_mask)), hn::Set(kTag, shift));
        if constexpr (kLanes == 8) {
          numbers = hn::TableLookupLanes(
              numbers, hn::IndicesFromVec(kTag, hn::Load(kTag, kBitPlaces[bits].data())));
        } else {
          numbers = hn::CompressBits(numbers, reinterpret_cast<const std::uint8_t*>(&bits));
        }
        hn::StoreU(numbers, kTag, out);
        out += __builtin_popcountll(bits);
      }
    });
  };
  if (scale == 1) {
    unpack([](Vector numbers) HWY_ATTR { return numbers; });
  } else {
    unpack([scale](Vector numbers) HWY_ATTR { return hn::Mul(numbers, hn::Set(kTag, scale)); });
  }
  std::copy_n(last.begin(), detoured, end - detoured);
}

/// Requires: a range or more, which fit the width.
void KeepPackedInRangesKernel(const std::uint32_t* words, unsigned width, std::size_t count,
                              std::span<const NumberRange> ranges, std::uint64_t* mask) {
  PrefetchStart(words);
  WithRangeTest(ranges, 32 - width, [=](const auto test) HWY_ATTR {
    ForEachSlot<Align::kHigh>(words, width, count, [=](std::size_t slot, auto load) HWY_ATTR {
      ClearBits(mask, slot,
                SlotBits([&](std::size_t lane) HWY_ATTR { return test.IsOutside(load(lane)); }));
    });
  });
}

/// The same for numbers of one bit, which must equal `wanted`. Requires: whole packs.
void KeepFlagsKernel(const std::uint32_t* words, std::size_t count, std::uint32_t wanted,
                     std::uint64_t* mask) {
  PrefetchStart(words);
  const hn::CappedTag<std::uint8_t, kPackLanes> tag;
  for (std::size_t pack = 0; pack < count / kPackRows; ++pack, words += kPackLanes) {
    __builtin_prefetch(words + kPackLanes * 4);
    __builtin_prefetch(words + kPackLanes * 4 + kLineWords);
    // Byte `n` of every lane holds the flags of eight slots.
    alignas(64) std::array<std::uint32_t, kPackLanes> dropped{};
    auto* bytes = reinterpret_cast<std::uint8_t*>(dropped.data());
    for (std::size_t lane = 0; lane < kPackLanes; lane += hn::MaxLanes(tag)) {
      auto first = hn::Zero(tag);
      auto second = first;
      auto third = first;
      auto fourth = first;
      hn::LoadInterleaved4(tag, reinterpret_cast<const std::uint8_t*>(words + lane), first, second,
                           third, fourth);
      const auto spread = [&](auto flags, std::size_t first_slot) HWY_ATTR {
        flags = hn::Xor(flags, hn::Set(tag, wanted != 0 ? 0xFF : 0));
#pragma unroll
        for (std::size_t bit = 8; bit-- > 0; flags = hn::Add(flags, flags)) {
          const hn::RebindToSigned<decltype(tag)> signed_tag;
          std::uint64_t bits = 0;
          hn::StoreMaskBits(signed_tag,
                            hn::Lt(hn::BitCast(signed_tag, flags), hn::Zero(signed_tag)),
                            reinterpret_cast<std::uint8_t*>(&bits));
          if constexpr (hn::MaxLanes(tag) >= 8) {
            std::memcpy(bytes + (first_slot + bit) * 4 + lane / 8, &bits, hn::MaxLanes(tag) / 8);
          } else {
            dropped[first_slot + bit] |= bits << lane;
          }
        }
      };
      spread(first, 0);
      spread(second, 8);
      spread(third, 16);
      spread(fourth, 24);
    }
    for (std::size_t slot = 0; slot < kPackLanes; ++slot) {
      ClearBits(mask, pack * kPackLanes + slot, dropped[slot]);
    }
  }
}

/// Replaces each place by the word that lies there. On AMD's cores plain loads take little more
/// than half the time of a gather instruction.
HWY_NOINLINE void LoadInPlace(const std::uint32_t* HWY_RESTRICT words, std::size_t count,
                              std::uint32_t* HWY_RESTRICT lows, std::uint32_t* HWY_RESTRICT highs) {
#pragma clang loop vectorize(disable) unroll_count(4)
  for (std::size_t index = 0; index < count; ++index) {
    lows[index] = words[lows[index]];
    highs[index] = words[highs[index]];
  }
}

/// Reads the one or two words that hold each number.
void GatherSparse(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                  std::size_t count, std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  const Vector low_bits = hn::Set(kTag, 31);
  alignas(64) std::array<std::uint32_t, kPackRows> lows;
  alignas(64) std::array<std::uint32_t, kPackRows> highs;
  alignas(64) std::array<std::uint32_t, kPackRows> starts;
  std::size_t done = 0;
  while (count - done >= kLanes) {
    const std::size_t size = std::min(kPackRows, (count - done) / kLanes * kLanes);
    for (std::size_t index = 0; index < size; index += kLanes) {
      const Vector row = hn::LoadU(kTag, rows + done + index);
      const Vector lane = hn::And(row, low_bits);
      const Vector first = hn::Mul(hn::ShiftRight<5>(row), hn::Set(kTag, width));
      const Vector last = hn::Add(first, hn::Set(kTag, width - 1));
      hn::Store(hn::Or(hn::AndNot(low_bits, first), lane), kTag, lows.data() + index);
      hn::Store(hn::Or(hn::AndNot(low_bits, last), lane), kTag, highs.data() + index);
      hn::Store(hn::And(first, low_bits), kTag, starts.data() + index);
    }
    LoadInPlace(words, size, lows.data(), highs.data());
    for (std::size_t index = 0; index < size; index += kLanes) {
      // Where a number lies in one word, what the second adds is masked off again.
      const Vector start = hn::Load(kTag, starts.data() + index);
      const Vector low = hn::Load(kTag, lows.data() + index) >> start;
      const Vector high = hn::Load(kTag, highs.data() + index)
                          << hn::And(hn::Sub(hn::Zero(kTag), start), low_bits);
      const Vector number = hn::And(hn::Or(low, high), hn::Set(kTag, ~0U >> (32 - width)));
      hn::StoreU(hn::Add(hn::Mul(number, hn::Set(kTag, scale)), hn::Set(kTag, shift)), kTag,
                 out + done + index);
    }
    done += size;
  }
  for (; done < count; ++done) {
    out[done] = PackedNumber(words, width, rows[done]) * scale + shift;
  }
}

/// Unpacks a few packs at a time, and picks from those.
void GatherDense(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                 std::size_t count, std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  constexpr std::size_t kStep = 8;
  constexpr std::size_t kWindowRows = 4 * kPackRows;
  alignas(64) std::array<std::uint32_t, kWindowRows> window;
  const std::size_t limit = rows[count - 1] + std::size_t{1};
  for (std::size_t done = 0; done < count;) {
    const std::size_t first = rows[done] / kPackRows * kPackRows;
    const std::size_t end = std::min(first + kWindowRows, limit);
    UnpackKernel(words + PackedWords(first, width), width, end - first, scale, shift,
                 window.data());
    for (; done + kStep <= count && rows[done + kStep - 1] < end; done += kStep) {
#pragma clang loop vectorize(disable) unroll(full)
      for (std::size_t index = 0; index < kStep; ++index) {
        out[done + index] = window[rows[done + index] - first];
      }
    }
    for (; done < count && rows[done] < end; ++done) {
      out[done] = window[rows[done] - first];
    }
  }
}

void GatherPackedKernel(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                        std::size_t count, std::uint32_t scale, std::uint32_t shift,
                        std::uint32_t* out) {
  constexpr std::size_t kSparseRatio = 12;
  constexpr std::size_t kStreamRatio = 48;
  const std::size_t span = rows[count - 1] - rows[0] + kPackRows;
  if (count * kStreamRatio >= span) {
    PrefetchStart(words + PackedWords(rows[0] / kPackRows * kPackRows, width));
  }
  if (count * kSparseRatio >= span) {
    GatherDense(words, width, rows, count, scale, shift, out);
  } else {
    GatherSparse(words, width, rows, count, scale, shift, out);
  }
}

/// Requires: a range or more.
void KeepInRangesKernel(const std::uint32_t* numbers, std::size_t count,
                        std::span<const NumberRange> ranges, std::uint64_t* mask) {
  WithRangeTest(ranges, 0, [=](const auto test) HWY_ATTR {
    const auto keep = [&](const std::uint32_t* slot_numbers, std::size_t slot) HWY_ATTR {
      ClearBits(mask, slot, SlotBits([&](std::size_t lane) HWY_ATTR {
                  return test.IsOutside(hn::LoadU(kTag, slot_numbers + lane));
                }));
    };
    const std::size_t whole = count / kPackLanes;
    for (std::size_t slot = 0; slot < whole; ++slot) {
      keep(numbers + slot * kPackLanes, slot);
    }
    if (count % kPackLanes != 0) {
      std::array<std::uint32_t, kPackLanes> last{};
      std::copy_n(numbers + whole * kPackLanes, count % kPackLanes, last.begin());
      keep(last.data(), whole);
    }
  });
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

/// Makes each lane the sum of those up to it.
HWY_INLINE Vector SumsWithin(Vector numbers) {
#if HWY_TARGET != HWY_SCALAR
  // These shifts stay within four lanes.
  numbers = hn::Add(numbers, hn::ShiftLeftLanes<1>(kTag, numbers));
  numbers = hn::Add(numbers, hn::ShiftLeftLanes<2>(kTag, numbers));
#endif
  const Vector lanes = hn::Iota(kTag, 0);
#pragma unroll
  for (std::uint32_t half = 4; half < kLanes; half *= 2) {
    const Vector last_below =
        hn::Or(hn::AndNot(hn::Set(kTag, half), lanes), hn::Set(kTag, half - 1));
    const Vector below = hn::TableLookupLanes(numbers, hn::IndicesFromVec(kTag, last_below));
    numbers = hn::Add(numbers, hn::IfThenElseZero(hn::TestBit(lanes, hn::Set(kTag, half)), below));
  }
  return numbers;
}

void RunningTotalsKernel(const std::uint32_t* numbers, std::size_t count, std::uint32_t start,
                         std::uint32_t* totals) {
  const auto last_lane = hn::IndicesFromVec(kTag, hn::Set(kTag, kLanes - 1));
  Vector before = hn::Set(kTag, start);
  std::size_t row = 0;
  for (; row + kLanes <= count; row += kLanes) {
    const Vector sums = SumsWithin(hn::LoadU(kTag, numbers + row));
    hn::StoreU(hn::Add(sums, before), kTag, totals + row);
    before = hn::Add(before, hn::TableLookupLanes(sums, last_lane));
  }
  for (std::uint32_t total = hn::GetLane(before); row < count; ++row) {
    totals[row] = total += numbers[row];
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

alignas(64) constinit const std::array<std::array<std::uint32_t, 8>, 256> kBitPlaces = [] {
  std::array<std::array<std::uint32_t, 8>, 256> places{};
  for (unsigned byte = 0; byte < places.size(); ++byte) {
    for (unsigned bits = byte, place = 0; bits != 0; bits &= bits - 1) {
      places[byte][place++] = std::countr_zero(bits);
    }
  }
  return places;
}();

HWY_EXPORT(PackKernel);
HWY_EXPORT(UnpackMarkedKernel);
HWY_EXPORT(UnpackKernel);
HWY_EXPORT(KeepPackedInRangesKernel);
HWY_EXPORT(KeepFlagsKernel);
HWY_EXPORT(GatherPackedKernel);
HWY_EXPORT(KeepInRangesKernel);
HWY_EXPORT(TranslateKernel);
HWY_EXPORT(RunningTotalsKernel);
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

void UnpackMarked(const std::uint32_t* words, unsigned width, std::size_t count,
                  const std::uint64_t* mask, std::size_t kept, std::uint32_t scale,
                  std::uint32_t shift, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(UnpackMarkedKernel)(words, width, count, mask, kept, scale, shift, out);
}

void KeepPackedInRanges(const std::uint32_t* words, unsigned width, std::size_t count,
                        std::span<const NumberRange> ranges, std::uint64_t* mask) {
  const std::uint32_t greatest = (std::uint64_t{1} << width) - 1;
  std::array<NumberRange, kMaxRanges> fitted;
  std::size_t size = 0;
  for (const auto [low, high] : ranges) {
    if (low == 0 && high >= greatest) {
      return;
    }
    if (low <= greatest) {
      fitted[size++] = {low, std::min(high, greatest)};
    }
  }
  if (size == 0) {
    std::fill_n(mask, MaskWords(count), 0);
  } else if (width == 1 && size == 1 && count % kPackRows == 0) {
    HWY_DYNAMIC_DISPATCH(KeepFlagsKernel)(words, count, fitted[0].low, mask);
  } else {
    HWY_DYNAMIC_DISPATCH(KeepPackedInRangesKernel)
    (words, width, count, std::span(fitted).first(size), mask);
  }
}

void KeepPackedBetween(const std::uint32_t* words, unsigned width, std::size_t count,
                       std::uint32_t low, std::uint32_t high, std::uint64_t* mask) {
  const NumberRange range{low, high};
  KeepPackedInRanges(words, width, count, {&range, low <= high ? 1U : 0U}, mask);
}

void GatherPacked(const std::uint32_t* words, unsigned width, const std::uint32_t* rows,
                  std::size_t count, std::uint32_t scale, std::uint32_t shift, std::uint32_t* out) {
  if (count > 0) {
    HWY_DYNAMIC_DISPATCH(GatherPackedKernel)(words, width, rows, count, scale, shift, out);
  }
}

void KeepInRanges(const std::uint32_t* numbers, std::size_t count,
                  std::span<const NumberRange> ranges, std::uint64_t* mask) {
  if (ranges.empty()) {
    std::fill_n(mask, MaskWords(count), 0);
  } else {
    HWY_DYNAMIC_DISPATCH(KeepInRangesKernel)(numbers, count, ranges, mask);
  }
}

void KeepBetween(const std::uint32_t* numbers, std::size_t count, std::uint32_t low,
                 std::uint32_t high, std::uint64_t* mask) {
  const NumberRange range{low, high};
  KeepInRanges(numbers, count, {&range, 1}, mask);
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

void RunningTotals(const std::uint32_t* numbers, std::size_t count, std::uint32_t start,
                   std::uint32_t* totals) {
  HWY_DYNAMIC_DISPATCH(RunningTotalsKernel)(numbers, count, start, totals);
}

void Widen(const std::uint32_t* offsets, std::size_t count, std::int64_t base, std::uint64_t step,
           std::int64_t* values) {
  HWY_DYNAMIC_DISPATCH(WidenKernel)(offsets, count, base, step, values);
}

}  // namespace orrery
#endif
