#include "storage/encoding/stream_kernels.h"

#include <algorithm>
#include <array>
#include <bit>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_encoder.h"

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/encoding/stream_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace orrery::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

IntegerSurvey SurveyKernel(std::span<const std::int64_t> values) {
  std::int64_t min = values[0];
  std::int64_t max = min;
  std::size_t repeats = 0;
  std::size_t descents = 0;
  for (std::size_t row = 1; row < values.size(); ++row) {
    min = std::min(min, values[row]);
    max = std::max(max, values[row]);
    repeats += values[row] == values[row - 1] ? 1 : 0;
    descents += values[row] < values[row - 1] ? 1 : 0;
  }
  return {min, max, values.size() - repeats, descents == 0};
}

std::uint64_t WidestGapKernel(std::span<const std::int64_t> values) {
  std::uint64_t widest = 0;
  for (std::size_t row = 1; row < values.size(); ++row) {
    widest = std::max(widest, static_cast<std::uint64_t>(values[row]) - values[row - 1]);
  }
  return widest;
}

void NarrowKernel(std::span<const std::int64_t> values, std::int64_t base, int shift,
                  std::uint32_t factor, std::uint32_t* HWY_RESTRICT out) {
  for (std::size_t row = 0; row < values.size(); ++row) {
    out[row] =
        static_cast<std::uint32_t>((static_cast<std::uint64_t>(values[row]) - base) >> shift) *
        factor;
  }
}

void JoinHalvesKernel(const std::uint32_t* highs, const std::uint32_t* lows, std::size_t count,
                      std::int64_t base, std::uint64_t step, std::int64_t* HWY_RESTRICT values) {
  const auto join = [&](std::uint64_t scale) HWY_ATTR {
    for (std::size_t row = 0; row < count; ++row) {
      values[row] =
          static_cast<std::int64_t>(base + scale * (std::uint64_t{highs[row]} << 32 | lows[row]));
    }
  };
  step == 1 ? join(1) : join(step);
}

void DivideInPlaceKernel(double* values, std::size_t count, double divisor) {
  const hn::ScalableTag<double> tag;
  const hn::RebindToSigned<decltype(tag)> integer_tag;
  std::size_t row = 0;
  for (; row + hn::Lanes(tag) <= count; row += hn::Lanes(tag)) {
    const auto integers = hn::BitCast(integer_tag, hn::LoadU(tag, values + row));
    hn::StoreU(hn::Div(hn::ConvertTo(tag, integers), hn::Set(tag, divisor)), tag, values + row);
  }
  for (; row < count; ++row) {
    values[row] = static_cast<double>(std::bit_cast<std::int64_t>(values[row])) / divisor;
  }
}

std::size_t CountRunsKernel(const std::uint64_t* starts, std::size_t count) {
  std::size_t runs = 0;
  for (std::size_t word = 0; word < MaskWords(count); ++word) {
    runs += std::popcount(starts[word]);
  }
  return runs;
}

void SpreadRunsKernel(const std::uint32_t* numbers, const std::uint64_t* starts, std::size_t count,
                      std::uint32_t* out) {
  constexpr hn::CappedTag<std::uint32_t, 8> kTag;
  constexpr std::size_t kLanes = hn::MaxLanes(kTag);
  // By the starts among some rows: how many runs each row lies past the first.
  alignas(32) static constexpr auto kRunsPast = [] {
    std::array<std::array<std::uint32_t, kLanes>, 1U << (kLanes - 1)> table{};
    for (unsigned bits = 0; bits < table.size(); ++bits) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        table[bits][lane] = std::popcount(bits & ((1U << lane) - 1));
      }
    }
    return table;
  }();
  std::size_t begun = 0;
  std::size_t row = 0;
  for (; row + 64 <= count; row += 64) {
    std::uint64_t word = starts[row / 64];
#pragma unroll 8
    for (std::size_t lane = 0; lane < 64; lane += kLanes, word >>= kLanes) {
      const std::uint64_t bits = word & ((1U << kLanes) - 1);
      const auto places = hn::IndicesFromVec(kTag, hn::Load(kTag, kRunsPast[bits >> 1].data()));
      hn::StoreU(hn::TableLookupLanes(hn::LoadU(kTag, numbers + (begun + (bits & 1) - 1)), places),
                 kTag, out + row + lane);
      begun += std::popcount(bits);
    }
  }
  for (; row < count; ++row) {
    begun += starts[row / 64] >> (row % 64) & 1;
    out[row] = numbers[begun - 1];
  }
}

void FindRunsKernel(const std::uint64_t* starts, std::span<const std::uint32_t> rows,
                    std::uint32_t* runs) {
  std::array<std::uint32_t, MaskWords(kMaxBlockRows)> run_before;
  std::uint32_t run = ~0U;
  for (std::size_t word = 0; !rows.empty() && word <= rows.back() / 64; ++word) {
    run_before[word] = run;
    run += std::popcount(starts[word]);
  }
  for (const std::uint32_t row : rows) {
    *runs++ = run_before[row / 64] + std::popcount(starts[row / 64] << (63 - row % 64));
  }
}

/// Moves the low bits of `bits`, in order, to the places of those of `places`.
HWY_INLINE std::uint64_t Deposit(std::uint64_t bits, std::uint64_t places) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return _pdep_u64(bits, places);
#else
  std::uint64_t deposited = 0;
  for (; places != 0; places &= places - 1, bits >>= 1) {
    deposited |= places & -places & -(bits & 1);
  }
  return deposited;
#endif
}

void KeepRowsOfRunsKernel(const std::uint64_t* run_mask, const std::uint64_t* starts,
                          std::size_t count, std::uint64_t* mask) {
  const std::size_t last_word = (CountRunsKernel(starts, count) - 1) / 64;
  std::size_t run = 0;
  std::uint64_t carry = 0;
  for (std::size_t word = 0; word < MaskWords(count); ++word) {
    const UInt128 both = UInt128{run_mask[std::min(run / 64 + 1, last_word)]} << 64 |
                         run_mask[std::min(run / 64, last_word)];
    const auto kept = static_cast<std::uint64_t>(both >> (run % 64));
    // The bit after a kept run, less the bit of its first row, leaves the bits of all its rows.
    const std::uint64_t rows =
        Deposit(kept << 1 | carry, starts[word]) - Deposit(kept, starts[word]) - carry;
    mask[word] &= rows;
    carry = rows >> 63;
    run += std::popcount(starts[word]);
  }
}

}  // namespace orrery::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace orrery {

HWY_EXPORT(SurveyKernel);
HWY_EXPORT(WidestGapKernel);
HWY_EXPORT(NarrowKernel);
HWY_EXPORT(JoinHalvesKernel);
HWY_EXPORT(DivideInPlaceKernel);
HWY_EXPORT(CountRunsKernel);
HWY_EXPORT(SpreadRunsKernel);
HWY_EXPORT(FindRunsKernel);
HWY_EXPORT(KeepRowsOfRunsKernel);

IntegerSurvey Survey(std::span<const std::int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(SurveyKernel)(values);
}

std::uint64_t WidestGap(std::span<const std::int64_t> values) {
  return HWY_DYNAMIC_DISPATCH(WidestGapKernel)(values);
}

void Narrow(std::span<const std::int64_t> values, std::int64_t base, int shift,
            std::uint32_t factor, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(NarrowKernel)(values, base, shift, factor, out);
}

void JoinHalves(const std::uint32_t* highs, const std::uint32_t* lows, std::size_t count,
                std::int64_t base, std::uint64_t step, std::int64_t* values) {
  HWY_DYNAMIC_DISPATCH(JoinHalvesKernel)(highs, lows, count, base, step, values);
}

void DivideInPlace(double* values, std::size_t count, double divisor) {
  HWY_DYNAMIC_DISPATCH(DivideInPlaceKernel)(values, count, divisor);
}

std::size_t CountRuns(const std::uint64_t* starts, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(CountRunsKernel)(starts, count);
}

void SpreadRuns(const std::uint32_t* numbers, const std::uint64_t* starts, std::size_t count,
                std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(SpreadRunsKernel)(numbers, starts, count, out);
}

void FindRuns(const std::uint64_t* starts, std::span<const std::uint32_t> rows,
              std::uint32_t* runs) {
  HWY_DYNAMIC_DISPATCH(FindRunsKernel)(starts, rows, runs);
}

void KeepRowsOfRuns(const std::uint64_t* run_mask, const std::uint64_t* starts, std::size_t count,
                    std::uint64_t* mask) {
  HWY_DYNAMIC_DISPATCH(KeepRowsOfRunsKernel)(run_mask, starts, count, mask);
}

}  // namespace orrery
#endif
