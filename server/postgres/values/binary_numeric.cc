#include "server/postgres/values/binary_numeric.h"

#include <algorithm>
#include <cstdint>

#include "server/postgres/values/big_endian.h"

namespace orrery::postgres {
namespace {

constexpr int kGroupDecimals = 4;
constexpr int kGroupBase = 10'000;
constexpr std::size_t kNumericHeaderBytes = 8;
constexpr std::uint16_t kMaxShownDecimals = 0x3FFF;

enum NumericSign : std::uint16_t {
  kPositiveSign = 0,
  kNegativeSign = 0x4000,
  kNanSign = 0xC000,
  kInfinitySign = 0xD000,
  kMinusInfinitySign = 0xF000,
};

}  // namespace

void AppendBinaryNumeric(std::string_view decimal, std::string& out) {
  const bool is_negative = decimal.starts_with('-');
  decimal.remove_prefix(is_negative ? 1 : 0);
  const int length = static_cast<int>(decimal.size());
  const int point = static_cast<int>(std::min(decimal.find('.'), decimal.size()));
  const auto group_at = [&](int weight) {
    const int first = point - kGroupDecimals * (weight + 1) + (weight < 0 ? 1 : 0);
    int group = 0;
    for (int place = first; place < first + kGroupDecimals; ++place) {
      group = group * 10 + (place >= 0 && place < length ? decimal[place] - '0' : 0);
    }
    return static_cast<std::int16_t>(group);
  };
  const int decimals = std::max(length - point - 1, 0);
  int highest = (point - 1) / kGroupDecimals;
  int lowest = -((decimals + kGroupDecimals - 1) / kGroupDecimals);
  while (highest >= lowest && group_at(highest) == 0) {
    --highest;
  }
  while (highest >= lowest && group_at(lowest) == 0) {
    ++lowest;
  }
  const int count = highest - lowest + 1;
  const std::size_t start = out.size();
  out.resize(start + kNumericHeaderBytes + sizeof(std::int16_t) * count);
  char* next = StoreBigEndian(static_cast<std::int16_t>(count), out.data() + start);
  next = StoreBigEndian(static_cast<std::int16_t>(count == 0 ? 0 : highest), next);
  next = StoreBigEndian<std::uint16_t>(is_negative ? kNegativeSign : kPositiveSign, next);
  next = StoreBigEndian(static_cast<std::int16_t>(decimals), next);
  for (int weight = highest; weight >= lowest; --weight) {
    next = StoreBigEndian(group_at(weight), next);
  }
}

std::optional<std::string> TextOfBinaryNumeric(std::string_view bytes) {
  if (bytes.size() < kNumericHeaderBytes) {
    return std::nullopt;
  }
  const int count = TakeBigEndian<std::uint16_t>(bytes);
  const int highest = TakeBigEndian<std::int16_t>(bytes);
  const auto sign = TakeBigEndian<std::uint16_t>(bytes);
  const int decimals = TakeBigEndian<std::uint16_t>(bytes);
  if (sign == kNanSign || sign == kInfinitySign || sign == kMinusInfinitySign) {
    return sign == kNanSign ? "NaN" : (sign == kInfinitySign ? "Infinity" : "-Infinity");
  }
  if (bytes.size() != sizeof(std::int16_t) * count || decimals > kMaxShownDecimals ||
      (sign != kPositiveSign && sign != kNegativeSign)) {
    return std::nullopt;
  }
  // The digits before the point, and then those after it.
  const std::size_t whole = kGroupDecimals * (std::max(highest, 0) + 1);
  std::string digits(kGroupDecimals * std::max(-highest, 0), '0');
  while (!bytes.empty()) {
    const auto group = TakeBigEndian<std::uint16_t>(bytes);
    if (group >= kGroupBase) {
      return std::nullopt;
    }
    for (int unit = kGroupBase / 10; unit > 0; unit /= 10) {
      digits += static_cast<char>('0' + group / unit % 10);
    }
  }
  digits.resize(whole + decimals, '0');
  digits.insert(whole, decimals > 0 ? "." : "");
  return digits.replace(0, std::min(digits.find_first_not_of('0'), whole - 1),
                        sign == kNegativeSign ? "-" : "");
}

}  // namespace orrery::postgres
