#include "proto/types/json_number.h"

#include <algorithm>

#include "proto/types/ordered_bytes.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

/// A pair of digits is a byte from 1 to 100, and 0 ends them.
constexpr int kInvertedEnd = 101;

char Oriented(int pair, bool negative) {
  return static_cast<char>(negative ? kInvertedEnd - pair : pair);
}

/// The value is 0.digits times ten to the power.
struct StoredNumber {
  Int128 power = 0;
  std::string_view pairs;
  std::string_view idle;
};

StoredNumber TakeNumber(JsonbTag tag, std::string_view& bytes) {
  StoredNumber number;
  if (tag != JsonbTag::kZero) {
    const bool negative = tag == JsonbTag::kNegative;
    const Int128 power = TakeOrderedInteger(bytes);
    number.power = negative ? ~power : power;
    number.pairs = TakeUntil(bytes, Oriented(0, negative));
  }
  number.idle = TakeIdleRun(bytes);
  return number;
}

}  // namespace

std::optional<std::size_t> AppendJsonbNumber(std::string_view text, std::string& bytes) {
  TextCursor cursor(text);
  const bool negative = cursor.AcceptSign();
  const std::string_view whole = cursor.TakeWhile(IsDigit);
  const std::string_view fraction = cursor.Accept('.') ? cursor.TakeWhile(IsDigit) : "";
  std::int64_t exponent = 0;
  if (cursor.AcceptWord("e")) {
    const bool shrinks = cursor.AcceptSign();
    cursor.TakeWhile([](char c) { return c == '0'; });
    cursor.ReadDigits(exponent, 12);
    exponent = shrinks ? -exponent : exponent;
  }
  const auto digit = [&](std::int64_t place) {
    const std::int64_t decimal = place - std::ssize(whole);
    return decimal < 0 ? whole[place] - '0'
                       : (decimal < std::ssize(fraction) ? fraction[decimal] - '0' : 0);
  };
  std::int64_t first = 0;
  std::int64_t end = std::ssize(whole) + std::ssize(fraction);
  while (first < end && digit(end - 1) == 0) {
    --end;
  }
  while (first < end && digit(first) == 0) {
    ++first;
  }
  const std::int64_t power = first == end ? 0 : std::ssize(whole) - first + exponent;
  const std::int64_t decimals = std::max<std::int64_t>(std::ssize(fraction) - exponent, 0);
  if (power > kMaxJsonWholeDigits || decimals > kMaxJsonDecimals) {
    return std::nullopt;
  }
  if (first == end) {
    bytes += static_cast<char>(JsonbTag::kZero);
  } else {
    bytes += static_cast<char>(negative ? JsonbTag::kNegative : JsonbTag::kPositive);
    AppendOrderedInteger(negative ? ~power : power, bytes);
    for (std::int64_t place = first; place < end; place += 2) {
      bytes += Oriented(digit(place) * 10 + digit(place + 1) + 1, negative);
    }
    bytes += Oriented(0, negative);
  }
  if (decimals > std::max<std::int64_t>(end - first - power, 0)) {
    AppendIdleInteger(decimals, bytes);
  }
  return std::max<std::int64_t>(power, 1) + decimals;
}

void SkipJsonbNumber(JsonbTag tag, std::string_view& bytes) { TakeNumber(tag, bytes); }

void ShowJsonbNumber(JsonbTag tag, std::string_view& bytes, std::string& text) {
  StoredNumber number = TakeNumber(tag, bytes);
  const bool negative = tag == JsonbTag::kNegative;
  const Int128 shown = number.idle.empty() ? 0 : TakeOrderedInteger(number.idle);
  if (number.power > kMaxJsonWholeDigits || number.power < -kMaxJsonDecimals ||
      shown > kMaxJsonDecimals) {
    FailMalformedBytes();
  }
  const auto power = static_cast<std::int64_t>(number.power);
  std::int64_t count = 2 * std::ssize(number.pairs);
  const auto digit = [&](std::int64_t place) {
    const int pair =
        place < 0 || place >= count ? 0 : Oriented(number.pairs[place / 2], negative) - 1;
    return static_cast<char>('0' + (place % 2 == 0 ? pair / 10 : pair % 10));
  };
  count -= count > 0 && digit(count - 1) == '0' ? 1 : 0;
  text.append(negative ? 1 : 0, '-').append(power > 0 ? 0 : 1, '0');
  for (std::int64_t place = 0; place < power; ++place) {
    text += digit(place);
  }
  const auto decimals = static_cast<std::int64_t>(std::max<Int128>(shown, count - power));
  text.append(decimals > 0 ? 1 : 0, '.');
  for (std::int64_t place = power; place < power + decimals; ++place) {
    text += digit(place);
  }
}

}  // namespace orrery
