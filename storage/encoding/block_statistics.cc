#include "storage/encoding/block_statistics.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>

#include "proto/types/batch_sizes.h"
#include "proto/types/ordering.h"
#include "storage/encoding/stream_kernels.h"

namespace orrery {
namespace {

using Bound = BlockStatistics::Bound;
constexpr std::size_t kPrefixBytes = 15;
constexpr char kTopByte = '\xFF';
constexpr UInt128 kTopHead = ~UInt128{0};
/// In place of a length: the bound counts the top bytes that the value starts with.
constexpr char kRunOfTopBytes = 17;

template <typename T>
Bound ToBound(T value) {
  Bound bound{};
  if constexpr (std::is_same_v<T, std::string_view>) {
    value.copy(bound.data(), kPrefixBytes);
    bound.back() = static_cast<char>(std::min(value.size(), kPrefixBytes + 1));
  } else {
    std::memcpy(bound.data(), &value, sizeof(value));
  }
  return bound;
}

template <typename T>
T FromBound(const Bound& bound) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return {bound.data(), std::min<std::size_t>(bound.back(), kPrefixBytes)};
  } else {
    T value;
    std::memcpy(&value, bound.data(), sizeof(value));
    return value;
  }
}

Value BoundValue(const Bound& bound, Type type) {
  return VisitPhysical(type, [&]<typename T>() { return Value::Of(type, FromBound<T>(bound)); });
}

/// The first 8 bytes, big-endian and padded with zeros.
std::uint64_t FirstWordOf(std::string_view text) {
  const auto load = [&]<typename Word>(Word word, std::size_t place) -> std::uint64_t {
    std::memcpy(&word, text.data() + place, sizeof(word));
    return word;
  };
  std::uint64_t head = 0;
  if (text.size() >= 8) {
    head = load(head, 0);
  } else if (text.size() >= 4) {
    head = load(0U, 0) | load(0U, text.size() - 4) << (8 * (text.size() - 4));
  } else {
    for (std::size_t place = 0; place < text.size(); ++place) {
      head |= load(std::uint8_t{0}, place) << (8 * place);
    }
  }
  return __builtin_bswap64(head);
}

/// Texts whose heads differ compare as those do. A bound keeps no more of a text than its head.
UInt128 HeadOf(std::string_view text) {
  return UInt128{FirstWordOf(text)} << 64 | (text.size() > 8 ? FirstWordOf(text.substr(8)) : 0);
}

template <typename T>
void FindBounds(const Column& column, BlockStatistics& statistics) {
  const auto values = column.values<T>();
  const auto nulls = column.nulls();
  const std::size_t first = std::ranges::find(nulls, 0) - nulls.begin();
  if (first == values.size()) {
    return;
  }
  if constexpr (std::is_same_v<T, std::int64_t>) {
    if (statistics.null_count == 0) {
      const IntegerSurvey survey = Survey(values);
      return statistics.SetIntegerBounds(survey.min, survey.max);
    }
  }
  T low = values[first];
  T high = low;
  [[maybe_unused]] UInt128 low_head = kTopHead;
  [[maybe_unused]] UInt128 high_head = 0;
  for (std::size_t row = first; row < values.size(); ++row) {
    if (!nulls.empty() && nulls[row] != 0) {
      continue;
    }
    if constexpr (std::is_same_v<T, std::string_view>) {
      const UInt128 head = HeadOf(values[row]);
      if (head < low_head || (head == low_head && values[row].size() <= kPrefixBytes)) {
        low_head = head;
        low = std::min(low, values[row]);
      }
      if (head > high_head ||
          (head == high_head && (high.size() <= kPrefixBytes || head == kTopHead))) {
        high_head = head;
        high = std::max(high, values[row]);
      }
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      low = std::min(low, values[row]);
      high = std::max(high, values[row]);
    } else if (Compare(values[row], low) < 0) {
      low = values[row];
    } else if (Compare(values[row], high) > 0) {
      high = values[row];
    }
  }
  statistics.min = ToBound(low);
  statistics.max = ToBound(high);
  if constexpr (std::is_same_v<T, std::string_view>) {
    // No prefix of these bytes could be raised to lie above them.
    if (const std::size_t run = std::min(high.find_first_not_of(kTopByte), high.size());
        run >= kPrefixBytes) {
      statistics.max = ToBound(static_cast<std::uint32_t>(run));
      statistics.max.back() = kRunOfTopBytes;
    }
  }
}

}  // namespace

BlockStatistics BlockStatistics::OfCodes(std::span<const std::uint32_t> codes) {
  // Less one, code 0 wraps around and is never the least.
  std::uint32_t low = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t high = 0;
  std::uint32_t nulls = 0;
  for (const std::uint32_t code : codes) {
    low = std::min(low, code - 1);
    high = std::max(high, code);
    nulls += code == 0 ? 1 : 0;
  }
  return {.row_count = static_cast<std::uint32_t>(codes.size()),
          .null_count = nulls,
          .min_code = low + 1,
          .max_code = high};
}

BlockStatistics BlockStatistics::Of(const Column& values, std::span<const std::uint32_t> codes) {
  BlockStatistics statistics = OfCodes(codes);
  statistics.row_count = values.size();
  statistics.null_count = std::ranges::count(values.nulls(), 1);
  VisitPhysical(values.type(), [&]<typename T>() { FindBounds<T>(values, statistics); });
  return statistics;
}

Value BlockStatistics::Min(Type type) const { return BoundValue(min, type); }

Value BlockStatistics::Max(Type type) const {
  if (!type.holds_views() || static_cast<std::size_t>(max.back()) <= kPrefixBytes) {
    return BoundValue(max, type);
  }
  std::string above;
  if (max.back() == kRunOfTopBytes) {
    above.assign(std::min<std::size_t>(FromBound<std::uint32_t>(max), kMaxTravellingRowBytes) + 1,
                 kTopByte);
  } else {
    above = FromBound<std::string_view>(max);
    above.resize(std::max<std::size_t>(above.find_last_not_of(kTopByte) + 1, 1));
    ++above.back();
  }
  return Value::Of<std::string_view>(type, above);
}

void BlockStatistics::SetIntegerBounds(std::int64_t least, std::int64_t greatest) {
  min = ToBound(least);
  max = ToBound(greatest);
}

}  // namespace orrery
