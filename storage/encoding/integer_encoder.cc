#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/block_encoder.h"
#include "storage/encoding/integer_stream.h"
#include "storage/encoding/stream_kernels.h"

namespace orrery {
namespace {

using Layout = IntegerStream::Layout;
using Values = std::span<const std::int64_t>;
/// Has room for the zeros that packing needs at the end.
using Numbers = std::array<std::uint32_t, kMaxBlockRows + kPackLanes>;

/// All other layouts are slower to read than packed numbers, so they must save this much.
constexpr std::size_t kMinRunRows = 32;
constexpr unsigned kMinBitsSaved = 5;

std::uint64_t Distance(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

/// Divides its own multiples with a multiplication.
struct Step {
  std::uint64_t size;
  int zeros;
  /// Of the odd part, modulo 2^64.
  std::uint64_t inverse = 1;
  std::uint64_t greatest_quotient;

  explicit Step(std::uint64_t step)
      : size(step),
        zeros(std::countr_zero(step)),
        greatest_quotient(std::numeric_limits<std::uint64_t>::max() / step) {
    // Each round of Newton's method doubles the bits that are right.
    for (int bits = 1; bits < 64; bits *= 2) {
      inverse *= 2 - (step >> zeros) * inverse;
    }
  }

  /// Above `greatest_quotient` unless `number` is a multiple.
  [[nodiscard]] std::uint64_t Divide(std::uint64_t number) const {
    return std::rotr(number * inverse, zeros);
  }
};

Step CommonStepOf(Values values, const IntegerSurvey& survey) {
  Step step(std::max<std::uint64_t>(Distance(survey.min, survey.max), 1));
  for (std::size_t row = 0; row < values.size() && step.size != 1; ++row) {
    const std::uint64_t distance = Distance(survey.min, values[row]);
    if (step.Divide(distance) > step.greatest_quotient) [[unlikely]] {
      step = Step(std::gcd(step.size, distance));
    }
  }
  return step;
}

void AppendPacked(Numbers& numbers, std::size_t count, unsigned width, std::string& bytes) {
  std::fill_n(numbers.begin() + count, kPackLanes, 0);
  const std::size_t start = bytes.size();
  bytes.resize(start + PackedWords(count, width) * sizeof(std::uint32_t));
  Pack(numbers.data(), count, width, reinterpret_cast<std::uint32_t*>(bytes.data() + start));
}

void AppendRuns(const Numbers& offsets, std::size_t count, std::string& bytes) {
  std::vector<std::uint32_t> run_offsets;
  std::vector<std::uint32_t> ends;
  for (std::size_t end = 1; end <= count; ++end) {
    if (end == count || offsets[end] != offsets[end - 1]) {
      run_offsets.push_back(offsets[end - 1]);
      ends.push_back(end);
    }
  }
  AppendPart(run_offsets.data(), run_offsets.size(), bytes);
  AppendPart(ends.data(), ends.size(), bytes);
}

void AppendRepeats(Numbers& offsets, std::size_t count, unsigned width, std::string& bytes) {
  std::vector<std::uint64_t> starts(MaskWords(count));
  std::size_t runs = 0;
  std::uint32_t previous = ~offsets[0];
  for (std::size_t first = 0; first < count; first += 64) {
    std::uint64_t bits = 0;
    for (std::size_t row = first; row < std::min(first + 64, count); ++row) {
      const std::uint64_t is_start = offsets[row] != previous ? 1 : 0;
      offsets[runs] = previous = offsets[row];
      runs += is_start;
      bits |= is_start << (row % 64);
    }
    starts[first / 64] = bits;
  }
  AppendPacked(offsets, runs, width, bytes);
  AppendPart(starts.data(), starts.size(), bytes);
}

/// The low halves of the offsets are enough, since each difference fits one.
void AppendDeltas(Numbers& offsets, std::size_t count, unsigned width, std::string& bytes) {
  for (std::size_t row = count - 1; row > 0; --row) {
    offsets[row] -= offsets[row - 1];
  }
  offsets[0] = 0;
  AppendPacked(offsets, count, width, bytes);
}

}  // namespace

void IntegerStream::Encode(Values values, std::string& bytes, Runs runs) {
  const IntegerSurvey survey = Survey(values);
  const Step step = CommonStepOf(values, survey);
  const auto offset_of = [&](std::int64_t value) {
    return step.Divide(Distance(survey.min, value));
  };
  const std::size_t count = values.size();
  const unsigned width = std::bit_width(offset_of(survey.max));
  const bool is_narrow = width <= 32;
  const auto append_header = [&](Layout layout, unsigned stored_width) {
    const bool has_runs = layout == Layout::kRuns || layout == Layout::kRepeats;
    const StreamHeader header{static_cast<std::uint8_t>(layout),
                              static_cast<std::uint8_t>(stored_width),
                              is_narrow,
                              has_runs ? static_cast<std::uint32_t>(survey.run_count) : 0,
                              survey.min,
                              step.size};
    AppendPart(&header, 1, bytes);
  };
  Numbers offsets;
  Narrow(values, survey.min, step.zeros, step.inverse, offsets.data());

  const std::size_t run_bits = survey.run_count * 64;
  if (is_narrow && (survey.run_count * kMinRunRows <= count
                        ? run_bits < count * width
                        : runs == Runs::kShortToo && 2 * run_bits < count * width)) {
    append_header(Layout::kRuns, 0);
    AppendRuns(offsets, count, bytes);
    return;
  }
  const unsigned delta_width = survey.ascends ? std::bit_width(step.Divide(WidestGap(values))) : 64;
  const std::size_t repeat_bits = survey.run_count * width + count;
  if (is_narrow && survey.run_count * 2 <= count && repeat_bits < count * delta_width &&
      repeat_bits + count * kMinBitsSaved <= count * width) {
    append_header(Layout::kRepeats, width);
    AppendRepeats(offsets, count, width, bytes);
  } else if (delta_width <= 32 && delta_width + kMinBitsSaved <= width) {
    append_header(Layout::kDeltas, delta_width);
    AppendDeltas(offsets, count, delta_width, bytes);
    for (std::size_t first = 0; first < count; first += kPackRows) {
      const std::uint64_t anchor = offset_of(values[first == 0 ? 0 : first - 1]);
      AppendPart(&anchor, 1, bytes);
    }
  } else if (is_narrow) {
    append_header(Layout::kPacked, width);
    AppendPacked(offsets, count, width, bytes);
  } else {
    append_header(Layout::kWide, width - 32);
    Numbers highs;
    std::ranges::transform(values, highs.begin(),
                           [&](std::int64_t value) { return offset_of(value) >> 32; });
    AppendPacked(highs, count, width - 32, bytes);
    AppendPacked(offsets, count, 32, bytes);
  }
}

}  // namespace orrery
