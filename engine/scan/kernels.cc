#include "engine/scan/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "storage/encoding/bit_packing.h"

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/scan/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orrery::scan::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::uint32_t, 16>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);

std::size_t CountBitsKernel(const std::uint64_t* words, std::size_t word_count) {
  std::size_t bits = 0;
  for (std::size_t word = 0; word < word_count; ++word) {
    bits += __builtin_popcountll(words[word]);
  }
  return bits;
}

void OrWordsKernel(const std::uint64_t* HWY_RESTRICT words, std::size_t word_count,
                   std::uint64_t* HWY_RESTRICT into) {
  for (std::size_t word = 0; word < word_count; ++word) {
    into[word] |= words[word];
  }
}

HWY_NOINLINE void LoadWords(const std::uint32_t* HWY_RESTRICT positions, std::size_t count,
                            const std::uint32_t* HWY_RESTRICT set,
                            std::uint32_t* HWY_RESTRICT words) {
#pragma clang loop vectorize(disable) unroll_count(8)
  for (std::size_t row = 0; row < count; row += 2) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, positions + row, sizeof(pair));
    words[row] = set[static_cast<std::uint32_t>(pair) >> 5];
    words[row + 1] = set[pair >> 37];
  }
}

/// `word_of(lane)` gives the 32-bit words of the set for the positions from `lane` on.
template <typename WordOf>
HWY_INLINE std::uint64_t BitsInSet(const std::uint32_t* positions, WordOf word_of) {
  std::uint64_t word = 0;
  for (std::size_t lane = 0; lane < 64; lane += kLanes) {
    const Vector places = hn::And(hn::LoadU(kTag, positions + lane), hn::Set(kTag, 31));
    std::uint64_t bits = 0;
    hn::StoreMaskBits(kTag, hn::TestBit(word_of(lane) >> places, hn::Set(kTag, 1)),
                      reinterpret_cast<std::uint8_t*>(&bits));
    word |= bits << lane;
  }
  return word;
}

void KeepInSetKernel(const std::uint32_t* positions, std::size_t count, const std::uint64_t* set,
                     std::size_t set_size, std::uint64_t* mask) {
  const auto* halves = reinterpret_cast<const std::uint32_t*>(set);
  const std::size_t whole = count / 64 * 64;
  if (set_size <= 32 * kLanes) {
    alignas(64) std::array<std::uint32_t, kLanes> table{};
    std::copy_n(halves, (set_size + 31) / 32, table.begin());
    const Vector words = hn::Load(kTag, table.data());
    for (std::size_t row = 0; row < whole; row += 64) {
      mask[row / 64] &= BitsInSet(positions + row, [&](std::size_t lane) HWY_ATTR {
        const Vector places = hn::ShiftRight<5>(hn::LoadU(kTag, positions + row + lane));
        return hn::TableLookupLanes(words, hn::IndicesFromVec(kTag, places));
      });
    }
  } else {
    // On AMD's cores plain loads take half the time of a gather instruction.
    alignas(64) std::array<std::uint32_t, kPackRows> words;
    for (std::size_t first = 0; first < whole; first += kPackRows) {
      const std::size_t size = std::min(kPackRows, whole - first);
      LoadWords(positions + first, size, halves, words.data());
      for (std::size_t row = 0; row < size; row += 64) {
        mask[(first + row) / 64] &= BitsInSet(
            positions + first + row,
            [&](std::size_t lane) HWY_ATTR { return hn::Load(kTag, words.data() + row + lane); });
      }
    }
  }
  for (std::size_t row = whole; row < count; ++row) {
    mask[row / 64] &= ~((~set[positions[row] / 64] >> (positions[row] % 64) & 1) << (row % 64));
  }
}

void CountStepsKernel(const std::int64_t* HWY_RESTRICT values, std::size_t count,
                      const Progression& progression, std::uint32_t first,
                      std::uint32_t* HWY_RESTRICT numbers) {
  // Multiplying by the inverse divides exactly, and sends what does not divide out of range.
  const int twos = std::countr_zero(progression.step);
  const std::uint64_t odd = progression.step >> twos;
  std::uint64_t inverse = odd;
  for (int round = 0; round < 5; ++round) {
    inverse *= 2 - odd * inverse;
  }
  const auto [origin, step, size] = progression;
  for (std::size_t row = 0; row < count; ++row) {
    const std::uint64_t steps =
        std::rotr((static_cast<std::uint64_t>(values[row]) - origin) * inverse, twos);
    numbers[row] = steps < size ? first + steps : numbers[row];
  }
}

void KeepFlaggedKernel(const std::uint8_t* flags, std::size_t count, std::uint64_t* mask) {
  const hn::CappedTag<std::uint8_t, 64> tag;
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t word = 0;
    for (std::size_t lane = 0; lane < 64; lane += hn::MaxLanes(tag)) {
      std::uint64_t bits = 0;
      hn::StoreMaskBits(tag, hn::Eq(hn::LoadU(tag, flags + first + lane), hn::Set(tag, 1)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      word |= bits << lane;
    }
    mask[first / 64] &= word;
  }
}

void KeepValuesBetweenKernel(const std::int64_t* values, const std::uint8_t* nulls,
                             std::size_t count, std::int64_t low, std::int64_t high,
                             std::uint64_t* mask) {
  constexpr std::size_t kPartRows = 1024;
  std::array<std::uint8_t, kPartRows> flags{};
  for (std::size_t first = 0; first < count; first += kPartRows) {
    const std::size_t size = std::min(kPartRows, count - first);
    for (std::size_t row = 0; row < size; ++row) {
      flags[row] = values[first + row] >= low && values[first + row] <= high ? 1 : 0;
    }
    for (std::size_t row = 0; nulls != nullptr && row < size; ++row) {
      flags[row] &= ~nulls[first + row];
    }
    KeepFlaggedKernel(flags.data(), size, mask + first / 64);
  }
}

/// Takes `kStep` bits of a word at a time, whether it has them or not, so that few branches depend
/// on the data. `number_of(row)` may be asked for the row after a word.
template <std::size_t kStep, typename NumberOf>
HWY_INLINE void CompactSparse(std::size_t count, const std::uint64_t* mask, NumberOf number_of,
                              std::uint32_t* out) {
  constexpr std::size_t kPartWords = 256;
  std::array<std::uint32_t, kPartWords> used;
  for (std::size_t part = 0; part < MaskWords(count); part += kPartWords) {
    std::size_t used_count = 0;
    for (std::size_t word = part; word < std::min(part + kPartWords, MaskWords(count)); ++word) {
      used[used_count] = word;
      used_count += mask[word] != 0 ? 1 : 0;
    }
    for (const std::uint32_t word : std::span(used).first(used_count)) {
      std::uint64_t bits = mask[word];
      std::uint32_t* next = out;
      out += __builtin_popcountll(bits);
      do {
#pragma clang loop vectorize(disable) unroll(full)
        for (std::size_t step = 0; step < kStep; ++step, bits &= bits - 1) {
          *next++ = number_of(word * 64 + std::countr_zero(bits));
          // Gathering these into a vector would cost more than it saves.
          asm volatile("" ::: "memory");
        }
      } while (bits != 0);
    }
  }
}

template <bool kHasNumbers>
HWY_INLINE void CompactDense(const std::uint32_t* numbers, std::size_t count,
                             const std::uint64_t* mask, std::uint32_t* out) {
  Vector rows = kLanes == 8 ? hn::Zero(kTag) : hn::Iota(kTag, 0);
  for (std::size_t first = 0; first < count; first += 64) {
    const std::uint64_t word = mask[first / 64];
#pragma unroll
    for (std::size_t lane = 0; lane < 64; lane += kLanes) {
      const std::uint64_t bits = word >> lane & ((1U << kLanes) - 1);
      Vector next = kHasNumbers ? hn::LoadU(kTag, numbers + first + lane) : rows;
      if constexpr (kLanes == 8) {
        const Vector places = hn::Load(kTag, kBitPlaces[bits].data());
        next = kHasNumbers ? hn::TableLookupLanes(next, hn::IndicesFromVec(kTag, places))
                           : hn::Add(next, places);
      } else {
        // Compressing in a register is far quicker on Zen 4 than compressing into memory.
        next = hn::CompressBits(next, reinterpret_cast<const std::uint8_t*>(&bits));
      }
      hn::StoreU(next, kTag, out);
      out += __builtin_popcountll(bits);
      rows = hn::Add(rows, hn::Set(kTag, kLanes));
    }
  }
}

void CompactKernel(const std::uint32_t* numbers, std::size_t count, const std::uint64_t* mask,
                   std::uint32_t* out) {
  const std::size_t kept = CountBitsKernel(mask, MaskWords(count));
  const auto compact_sparse = [&](auto number_of) HWY_ATTR {
    if (kept * 100 < count) {
      CompactSparse<2>(count, mask, number_of, out);
    } else {
      CompactSparse<4>(count, mask, number_of, out);
    }
  };
  if (kept * 4 * kLanes > count) {
    numbers != nullptr ? CompactDense<true>(numbers, count, mask, out)
                       : CompactDense<false>(numbers, count, mask, out);
  } else if (numbers != nullptr) {
    compact_sparse([numbers](std::uint32_t row) { return numbers[row]; });
  } else {
    compact_sparse([](std::uint32_t row) { return row; });
  }
}

void ExpandRunsKernel(const std::uint32_t* values, const std::uint32_t* ends, std::size_t run_count,
                      std::uint32_t shift, std::uint32_t* out) {
  std::size_t row = 0;
  for (std::size_t run = 0; run < run_count; row = ends[run++]) {
    // The next run overwrites the excess, so a short run costs no mispredicted branch.
    const Vector value = hn::Set(kTag, values[run] + shift);
    do {
      for (std::size_t lane = 0; lane < 32; lane += kLanes) {
        hn::StoreU(value, kTag, out + row + lane);
      }
      row += 32;
    } while (row < ends[run]);
  }
}

std::size_t CollapseRunsKernel(std::uint32_t* numbers, std::size_t count, std::uint32_t* ends) {
  std::size_t runs = 0;
  numbers[count] = ~numbers[count - 1];
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t word = 0;
    for (std::size_t lane = 0; lane < 64; lane += kLanes) {
      const std::uint32_t* here = numbers + first + lane;
      std::uint64_t bits = 0;
      hn::StoreMaskBits(kTag, hn::Ne(hn::LoadU(kTag, here), hn::LoadU(kTag, here + 1)),
                        reinterpret_cast<std::uint8_t*>(&bits));
      word |= bits << lane;
    }
    word &= ~std::uint64_t{0} >> (64 - std::min<std::size_t>(64, count - first));
    for (; word != 0; word &= word - 1) {
      const std::size_t last = first + std::countr_zero(word);
      numbers[runs] = numbers[last];
      ends[runs++] = last + 1;
    }
  }
  return runs;
}

std::uint32_t LongestRunKernel(const std::uint32_t* ends, std::size_t run_count) {
  std::uint32_t longest = ends[0];
  for (std::size_t run = 1; run < run_count; ++run) {
    longest = std::max(longest, ends[run] - ends[run - 1]);
  }
  return longest;
}

void SetDigitsKernel(const std::uint32_t* HWY_RESTRICT digits, std::size_t count,
                     std::uint32_t stride, std::uint32_t shift, std::uint32_t* HWY_RESTRICT keys) {
  for (std::size_t row = 0; row < count; ++row) {
    keys[row] = stride * digits[row] + shift;
  }
}

void AddDigits32Kernel(const std::uint32_t* HWY_RESTRICT digits, std::size_t count,
                       std::uint32_t stride, std::uint32_t* HWY_RESTRICT keys) {
  for (std::size_t row = 0; row < count; ++row) {
    keys[row] += stride * digits[row];
  }
}

void AddDigits64Kernel(const std::uint32_t* HWY_RESTRICT digits, std::size_t count,
                       std::uint64_t stride, std::uint64_t* HWY_RESTRICT keys) {
  for (std::size_t row = 0; row < count; ++row) {
    keys[row] += stride * digits[row];
  }
}

void BucketKernel(const std::int64_t* HWY_RESTRICT values, std::size_t count, std::int64_t origin,
                  std::int64_t width, std::uint32_t* HWY_RESTRICT buckets) {
  const double inverse = 1.0 / static_cast<double>(width);
  for (std::size_t row = 0; row < count; ++row) {
    // The estimate is off by one at most, and the remainder shows which way.
    const std::uint64_t distance = static_cast<std::uint64_t>(values[row]) - origin;
    const auto estimate =
        static_cast<std::uint64_t>(std::min(static_cast<double>(distance) * inverse, 0x1p32));
    const auto rest = static_cast<std::int64_t>(distance - estimate * width);
    buckets[row] = 1 + estimate + (rest >= width ? 1 : 0) - (rest < 0 ? 1 : 0);
  }
}

template <typename Visitor>
HWY_INLINE void WithLanes(Lanes lanes, Visitor visit) {
  if (lanes.is_narrow) {
    visit(static_cast<const std::int32_t*>(lanes.data));
  } else {
    visit(static_cast<const std::int64_t*>(lanes.data));
  }
}

template <typename Left, typename Right, typename Out>
HWY_NOINLINE void CombineLanes(ArithmeticOp op, const Left* HWY_RESTRICT left,
                               const Right* HWY_RESTRICT right, std::size_t count,
                               Out* HWY_RESTRICT out) {
  if (op == ArithmeticOp::kMultiply) {
    for (std::size_t row = 0; row < count; ++row) {
      out[row] = static_cast<Out>(left[row]) * static_cast<Out>(right[row]);
    }
    return;
  }
  const Out negate = op == ArithmeticOp::kSubtract ? ~Out{0} : 0;
  for (std::size_t row = 0; row < count; ++row) {
    out[row] = static_cast<Out>(left[row]) + ((static_cast<Out>(right[row]) ^ negate) - negate);
  }
}

void CombineKernel(ArithmeticOp op, Lanes left, Lanes right, std::size_t count, Lanes out) {
  if (out.is_narrow) {
    CombineLanes(op, static_cast<const std::int32_t*>(left.data),
                 static_cast<const std::int32_t*>(right.data), count,
                 static_cast<std::uint32_t*>(out.data));
    return;
  }
  WithLanes(left, [&](const auto* lefts) HWY_ATTR {
    WithLanes(right, [&](const auto* rights) HWY_ATTR {
      CombineLanes(op, lefts, rights, count, static_cast<std::uint64_t*>(out.data));
    });
  });
}

template <typename In, typename Out>
HWY_NOINLINE void ScaleLanes(const In* HWY_RESTRICT values, std::size_t count, Out factor,
                             Out addend, Out* HWY_RESTRICT out) {
  for (std::size_t row = 0; row < count; ++row) {
    out[row] = static_cast<Out>(values[row]) * factor + addend;
  }
}

void ScaleKernel(Lanes values, std::size_t count, std::uint64_t factor, std::uint64_t addend,
                 Lanes out) {
  if (out.is_narrow) {
    ScaleLanes<std::int32_t, std::uint32_t>(static_cast<const std::int32_t*>(values.data), count,
                                            factor, addend, static_cast<std::uint32_t*>(out.data));
    return;
  }
  WithLanes(values, [&](const auto* inputs) HWY_ATTR {
    ScaleLanes(inputs, count, factor, addend, static_cast<std::uint64_t*>(out.data));
  });
}

std::int64_t SumKernel(const std::int64_t* values, std::size_t count) {
  std::int64_t sum = 0;
  for (std::size_t row = 0; row < count; ++row) {
    sum += values[row];
  }
  return sum;
}

std::int64_t SumNarrowKernel(const std::int32_t* values, std::size_t count) {
  // The sum of the high halves tells how often that of the whole values has wrapped around.
  constexpr std::size_t kPartRows = 1 << 15;
  std::int64_t sum = 0;
  for (std::size_t first = 0; first < count; first += kPartRows) {
    std::uint32_t wrapped = 0;
    std::int32_t highs = 0;
    for (std::size_t row = first; row < std::min(count, first + kPartRows); ++row) {
      wrapped += values[row];
      highs += values[row] >> 16;
    }
    sum += std::int64_t{highs} * 0x10000 + (wrapped - (static_cast<std::uint32_t>(highs) << 16));
  }
  return sum;
}

void FindBoundsKernel(const std::int64_t* values, std::size_t count, std::int64_t* min,
                      std::int64_t* max) {
  std::int64_t low = *min;
  std::int64_t high = *max;
  for (std::size_t row = 0; row < count; ++row) {
    low = values[row] < low ? values[row] : low;
    high = values[row] > high ? values[row] : high;
  }
  *min = low;
  *max = high;
}

template <typename T>
HWY_INLINE void SetMarkedLanes(const std::uint64_t* bits, std::size_t count, std::int64_t value,
                               T* values) {
  const hn::CappedTag<T, 16> tag;
  for (std::size_t first = 0; first < count; first += 64) {
    for (std::size_t lane = 0; lane < 64; lane += hn::MaxLanes(tag)) {
      const std::uint64_t word = bits[first / 64] >> lane;
      const auto marked = hn::LoadMaskBits(tag, reinterpret_cast<const std::uint8_t*>(&word));
      hn::StoreU(hn::IfThenElse(marked, hn::Set(tag, static_cast<T>(value)),
                                hn::LoadU(tag, values + first + lane)),
                 tag, values + first + lane);
    }
  }
}

void SetMarkedKernel(const std::uint64_t* bits, std::size_t count, std::int64_t value,
                     Lanes values) {
  if (values.is_narrow) {
    SetMarkedLanes(bits, count, value, static_cast<std::int32_t*>(values.data));
  } else {
    SetMarkedLanes(bits, count, value, static_cast<std::int64_t*>(values.data));
  }
}

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
HWY_INLINE std::uint64_t ExtractBits(std::uint64_t bits, std::uint64_t places) {
  return _pext_u64(bits, places);
}

HWY_INLINE std::uint64_t DepositBits(std::uint64_t bits, std::uint64_t places) {
  return _pdep_u64(bits, places);
}
#else
HWY_INLINE std::uint64_t ExtractBits(std::uint64_t bits, std::uint64_t places) {
  std::uint64_t result = 0;
  for (int next = 0; places != 0; places &= places - 1) {
    result |= (bits >> std::countr_zero(places) & 1) << next++;
  }
  return result;
}

HWY_INLINE std::uint64_t DepositBits(std::uint64_t bits, std::uint64_t places) {
  std::uint64_t result = 0;
  for (; places != 0; places &= places - 1, bits >>= 1) {
    result |= (bits & 1) << std::countr_zero(places);
  }
  return result;
}
#endif

void KeepMarkedAmongKernel(const std::uint64_t* bits, const std::uint64_t* outer,
                           std::size_t word_count, std::uint64_t* inner) {
  for (std::size_t word = 0, row = 0; word < word_count; ++word) {
    const UInt128 dropped = UInt128{ExtractBits(~bits[word], outer[word])} << (row % 64);
    inner[row / 64] &= ~static_cast<std::uint64_t>(dropped);
    inner[row / 64 + 1] &= ~static_cast<std::uint64_t>(dropped >> 64);
    row += __builtin_popcountll(outer[word]);
  }
}

void KeepAmongKernel(const std::uint64_t* inner, std::size_t word_count, std::uint64_t* outer) {
  for (std::size_t word = 0, row = 0; word < word_count; ++word) {
    const UInt128 next = UInt128{inner[row / 64 + 1]} << 64 | inner[row / 64];
    const std::uint64_t places = outer[word];
    outer[word] = DepositBits(next >> (row % 64), places);
    row += __builtin_popcountll(places);
  }
}

}  // namespace orrery::scan::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery::scan {

HWY_EXPORT(CountBitsKernel);
HWY_EXPORT(OrWordsKernel);
HWY_EXPORT(KeepInSetKernel);
HWY_EXPORT(CountStepsKernel);
HWY_EXPORT(KeepFlaggedKernel);
HWY_EXPORT(KeepValuesBetweenKernel);
HWY_EXPORT(CompactKernel);
HWY_EXPORT(ExpandRunsKernel);
HWY_EXPORT(CollapseRunsKernel);
HWY_EXPORT(LongestRunKernel);
HWY_EXPORT(SetDigitsKernel);
HWY_EXPORT(AddDigits32Kernel);
HWY_EXPORT(AddDigits64Kernel);
HWY_EXPORT(BucketKernel);
HWY_EXPORT(CombineKernel);
HWY_EXPORT(SumKernel);
HWY_EXPORT(FindBoundsKernel);
HWY_EXPORT(ScaleKernel);
HWY_EXPORT(SumNarrowKernel);
HWY_EXPORT(SetMarkedKernel);
HWY_EXPORT(KeepMarkedAmongKernel);
HWY_EXPORT(KeepAmongKernel);

std::size_t CountBits(const std::uint64_t* words, std::size_t word_count) {
  return HWY_DYNAMIC_DISPATCH(CountBitsKernel)(words, word_count);
}

void OrWords(const std::uint64_t* words, std::size_t word_count, std::uint64_t* into) {
  HWY_DYNAMIC_DISPATCH(OrWordsKernel)(words, word_count, into);
}

void KeepInSet(const std::uint32_t* positions, std::size_t count, const std::uint64_t* set,
               std::size_t set_size, std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepInSetKernel)(positions, count, set, set_size, mask);
}

void CountSteps(const std::int64_t* values, std::size_t count, const Progression& progression,
                std::uint32_t first, std::uint32_t* numbers) {
  HWY_DYNAMIC_DISPATCH(CountStepsKernel)(values, count, progression, first, numbers);
}

void KeepFlagged(const std::uint8_t* flags, std::size_t count, std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepFlaggedKernel)(flags, count, mask);
}

void KeepValuesBetween(const std::int64_t* values, const std::uint8_t* nulls, std::size_t count,
                       std::int64_t low, std::int64_t high, std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepValuesBetweenKernel)(values, nulls, count, low, high, mask);
}

void Compact(const std::uint32_t* numbers, std::size_t count, const std::uint64_t* mask,
             std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(CompactKernel)(numbers, count, mask, out);
}

void ExpandRuns(const std::uint32_t* values, const std::uint32_t* ends, std::size_t run_count,
                std::uint32_t shift, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(ExpandRunsKernel)(values, ends, run_count, shift, out);
}

std::size_t CollapseRuns(std::uint32_t* numbers, std::size_t count, std::uint32_t* ends) {
  return HWY_DYNAMIC_DISPATCH(CollapseRunsKernel)(numbers, count, ends);
}

std::uint32_t LongestRun(const std::uint32_t* ends, std::size_t run_count) {
  return HWY_DYNAMIC_DISPATCH(LongestRunKernel)(ends, run_count);
}

void SetDigits(const std::uint32_t* digits, std::size_t count, std::uint32_t stride,
               std::uint32_t shift, std::uint32_t* keys) {
  HWY_DYNAMIC_DISPATCH(SetDigitsKernel)(digits, count, stride, shift, keys);
}

void SetDigits(const std::uint32_t* digits, std::size_t count, std::uint64_t stride,
               std::uint64_t shift, std::uint64_t* keys) {
  Widen(digits, count, static_cast<std::int64_t>(shift), stride,
        reinterpret_cast<std::int64_t*>(keys));
}

void AddDigits(const std::uint32_t* digits, std::size_t count, std::uint32_t stride,
               std::uint32_t* keys) {
  HWY_DYNAMIC_DISPATCH(AddDigits32Kernel)(digits, count, stride, keys);
}

void AddDigits(const std::uint32_t* digits, std::size_t count, std::uint64_t stride,
               std::uint64_t* keys) {
  HWY_DYNAMIC_DISPATCH(AddDigits64Kernel)(digits, count, stride, keys);
}

void Bucket(const std::int64_t* values, std::size_t count, std::int64_t origin, std::int64_t width,
            std::uint32_t* buckets) {
  HWY_DYNAMIC_DISPATCH(BucketKernel)(values, count, origin, width, buckets);
}

void Combine(ArithmeticOp op, Lanes left, Lanes right, std::size_t count, Lanes out) {
  HWY_DYNAMIC_DISPATCH(CombineKernel)(op, left, right, count, out);
}

void Scale(Lanes values, std::size_t count, std::int64_t factor, std::int64_t addend, Lanes out) {
  HWY_DYNAMIC_DISPATCH(ScaleKernel)(values, count, factor, addend, out);
}

std::int64_t Sum(const std::int32_t* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(SumNarrowKernel)(values, count);
}

std::int64_t Sum(const std::int64_t* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(SumKernel)(values, count);
}

void FindBounds(const std::int64_t* values, std::size_t count, std::int64_t& min,
                std::int64_t& max) {
  HWY_DYNAMIC_DISPATCH(FindBoundsKernel)(values, count, &min, &max);
}

void SetMarked(const std::uint64_t* bits, std::size_t count, std::int64_t value, Lanes values) {
  HWY_DYNAMIC_DISPATCH(SetMarkedKernel)(bits, count, value, values);
}

void KeepMarkedAmong(const std::uint64_t* bits, const std::uint64_t* outer, std::size_t word_count,
                     std::uint64_t* inner) {
  HWY_DYNAMIC_DISPATCH(KeepMarkedAmongKernel)(bits, outer, word_count, inner);
}

void KeepAmong(const std::uint64_t* inner, std::size_t word_count, std::uint64_t* outer) {
  HWY_DYNAMIC_DISPATCH(KeepAmongKernel)(inner, word_count, outer);
}

}  // namespace orrery::scan
#endif
