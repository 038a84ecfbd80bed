#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of `IntegerStream`, beside packing. They are compiled for each SIMD target.

namespace orrery {

struct IntegerSurvey {
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::size_t run_count = 1;
  bool ascends = true;
};

/// Requires: at least one value.
[[nodiscard]] IntegerSurvey Survey(std::span<const std::int64_t> values);

/// The greatest difference between neighbours. Requires: they ascend.
[[nodiscard]] std::uint64_t WidestGap(std::span<const std::int64_t> values);

/// Writes the low 32 bits of `((value - base) >> shift) * factor`.
void Narrow(std::span<const std::int64_t> values, std::int64_t base, int shift,
            std::uint32_t factor, std::uint32_t* out);

/// Writes `base + step * (high * 2^32 + low)`, wrapping around.
void JoinHalves(const std::uint32_t* highs, const std::uint32_t* lows, std::size_t count,
                std::int64_t base, std::uint64_t step, std::int64_t* values);

/// Replaces the bits of each integer by those of `integer / divisor`.
void DivideInPlace(double* values, std::size_t count, double divisor);

// Below, `starts` has a bit for each of `count` rows, set where a run starts. Row 0 starts one.

[[nodiscard]] std::size_t CountRuns(const std::uint64_t* starts, std::size_t count);

/// Writes each run's number for each of its rows. Requires: 8 more can be read past the last.
void SpreadRuns(const std::uint32_t* numbers, const std::uint64_t* starts, std::size_t count,
                std::uint32_t* out);

/// Writes the run of each of `rows`, which never descend.
void FindRuns(const std::uint64_t* starts, std::span<const std::uint32_t> rows,
              std::uint32_t* runs);

/// Clears the bit in `mask` of each row whose run has none in `run_mask`.
void KeepRowsOfRuns(const std::uint64_t* run_mask, const std::uint64_t* starts, std::size_t count,
                    std::uint64_t* mask);

}  // namespace orrery
