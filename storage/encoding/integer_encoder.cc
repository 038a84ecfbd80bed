#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "storage/encoding/bit_packing.h"
#include "storage/encoding/block_bytes.h"
#include "storage/encoding/integer_stream.h"

namespace orrery {
namespace {

using Layout = IntegerStream::Layout;
using Values = std::span<const std::int64_t>;

/// Runs and deltas are slower to read than packed numbers, so they must save this much.
constexpr std::size_t kMinRunRows = 32;
constexpr unsigned kMinBitsSavedByDeltas = 5;

std::uint64_t Distance(std::int64_t from, std::int64_t to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

struct Shape {
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::uint64_t step = 0;
  std::size_t run_count = 1;
  bool ascends = true;

  explicit Shape(Values values) : min(values[0]), max(values[0]) {
    for (std::size_t row = 1; row < values.size(); ++row) {
      min = std::min(min, values[row]);
      max = std::max(max, values[row]);
      run_count += values[row] != values[row - 1] ? 1 : 0;
    }
    ascends = std::ranges::is_sorted(values);
    for (std::size_t row = 0; row < values.size() && step != 1 && min != max; ++row) {
      const std::uint64_t distance = Distance(min, values[row]);
      if (step == 0 || distance % step != 0) {
        step = std::gcd(step, distance);
      }
    }
    step = std::max<std::uint64_t>(step, 1);
  }

  [[nodiscard]] std::uint64_t Steps(std::int64_t from, std::int64_t to) const {
    return step == 1 ? Distance(from, to) : Distance(from, to) / step;
  }
  [[nodiscard]] std::uint64_t Offset(std::int64_t value) const { return Steps(min, value); }
};

unsigned DeltaWidth(Values values, const Shape& shape) {
  std::uint64_t widest = 0;
  for (std::size_t row = 1; row < values.size(); ++row) {
    widest = std::max(widest, Distance(values[row - 1], values[row]));
  }
  return std::bit_width(widest / shape.step);
}

template <typename NumberAt>
void AppendPacked(std::size_t count, unsigned width, NumberAt number_at, std::string& bytes) {
  if (width == 0) {
    return;
  }
  std::vector<std::uint32_t> numbers(count + kPackLanes);
  for (std::size_t row = 0; row < count; ++row) {
    numbers[row] = static_cast<std::uint32_t>(number_at(row));
  }
  std::vector<std::uint32_t> words(PackedWords(count, width));
  Pack(numbers.data(), count, width, words.data());
  AppendPart(words.data(), words.size(), bytes);
}

void AppendRuns(Values values, const Shape& shape, std::string& bytes) {
  std::vector<std::uint32_t> offsets;
  std::vector<std::uint32_t> ends;
  for (std::size_t end = 1; end <= values.size(); ++end) {
    if (end == values.size() || values[end] != values[end - 1]) {
      offsets.push_back(shape.Offset(values[end - 1]));
      ends.push_back(end);
    }
  }
  AppendPart(offsets.data(), offsets.size(), bytes);
  AppendPart(ends.data(), ends.size(), bytes);
}

void AppendDeltas(Values values, const Shape& shape, unsigned width, std::string& bytes) {
  const auto before = [&](std::size_t row) { return values[row == 0 ? 0 : row - 1]; };
  AppendPacked(
      values.size(), width, [&](std::size_t row) { return shape.Steps(before(row), values[row]); },
      bytes);
  for (std::size_t first = 0; first < values.size(); first += kPackRows) {
    const std::uint64_t anchor = shape.Offset(before(first));
    AppendPart(&anchor, 1, bytes);
  }
}

}  // namespace

void IntegerStream::Encode(Values values, std::string& bytes, Runs runs) {
  const Shape shape(values);
  const std::size_t count = values.size();
  const unsigned width = std::bit_width(shape.Offset(shape.max));
  const bool is_narrow = width <= 32;
  const auto append_header = [&](Layout layout, unsigned stored_width) {
    const StreamHeader header{
        static_cast<std::uint8_t>(layout),
        static_cast<std::uint8_t>(stored_width),
        is_narrow,
        layout == Layout::kRuns ? static_cast<std::uint32_t>(shape.run_count) : 0,
        shape.min,
        shape.step};
    AppendPart(&header, 1, bytes);
  };
  const auto offset_at = [&](std::size_t row) { return shape.Offset(values[row]); };

  const std::size_t run_bits = shape.run_count * 64;
  if (is_narrow && (shape.run_count * kMinRunRows <= count
                        ? run_bits < count * width
                        : runs == Runs::kShortToo && 2 * run_bits < count * width)) {
    append_header(Layout::kRuns, 0);
    AppendRuns(values, shape, bytes);
  } else if (const unsigned delta_width = shape.ascends ? DeltaWidth(values, shape) : 64;
             delta_width <= 32 && delta_width + kMinBitsSavedByDeltas <= width) {
    append_header(Layout::kDeltas, delta_width);
    AppendDeltas(values, shape, delta_width, bytes);
  } else if (is_narrow) {
    append_header(Layout::kPacked, width);
    AppendPacked(count, width, offset_at, bytes);
  } else {
    append_header(Layout::kWide, width - 32);
    AppendPacked(count, width - 32, [&](std::size_t row) { return offset_at(row) >> 32; }, bytes);
    AppendPacked(count, 32, offset_at, bytes);
  }
}

}  // namespace orrery
