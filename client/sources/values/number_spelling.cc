#include "client/sources/values/number_spelling.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>

namespace orrery::sources {
namespace {

using Words = std::initializer_list<std::string_view>;

constexpr int kMaxExponent = 9999;
const Words kSpaces = {" ", "\t", "\u00A0", "\u202F", "\u2009"};
const Words kCurrencies = {"$", "€", "£", "¥", "₹"};
const Words kMinuses = {"-", "\u2212"};

bool DropPrefix(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (text.starts_with(word)) {
      text.remove_prefix(word.size());
      return true;
    }
  }
  return false;
}

bool DropSuffix(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (text.ends_with(word)) {
      text.remove_suffix(word.size());
      return true;
    }
  }
  return false;
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, absl::ascii_isdigit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Strips the sign and the currency. Returns whether the number is negative.
bool TakeSign(std::string_view& text, PlainNumber& number) {
  bool negative = text.starts_with('(') && text.ends_with(')');
  if (negative) {
    text = text.substr(1, text.size() - 2);
  }
  number.looks_like_code = !negative && DropPrefix(text, {"+"});
  const bool signed_already = negative || number.looks_like_code;
  negative = negative || (!signed_already && DropPrefix(text, kMinuses));
  if (DropPrefix(text, kCurrencies) || DropSuffix(text, kCurrencies)) {
    text = TrimPadding(text);
    negative = negative || (!signed_already && DropPrefix(text, kMinuses));
  }
  return negative || (!signed_already && DropSuffix(text, kMinuses));
}

/// Groups have three digits, or two before the last as in India.
bool TakeWholePart(std::string_view& text, DecimalMark mark, std::string& digits,
                   PlainNumber& number) {
  digits = TakeDigits(text);
  const bool may_group = !digits.empty() && digits.size() <= 3 && digits.front() != '0';
  const std::string_view separator = mark == DecimalMark::kPoint ? "," : ".";
  std::size_t last_group = 3;
  while (may_group) {
    // Telephone numbers and postcodes have plain spaces too, but no decimals.
    number.looks_like_code =
        number.looks_like_code || (text.starts_with(' ') && text.find_first_of(".,") == text.npos);
    const bool spaced = DropPrefix(text, kSpaces);
    const bool may_be_two = text.starts_with(',');
    if (!spaced && !DropPrefix(text, {separator, "'", "’"})) {
      break;
    }
    const std::string_view group = TakeDigits(text);
    last_group = group.size();
    if (last_group != 3 && (last_group != 2 || !may_be_two)) {
      return false;
    }
    digits += group;
  }
  return last_group == 3;
}

}  // namespace

std::string_view TrimPadding(std::string_view text) {
  if (!text.empty() && absl::ascii_isgraph(text.front()) && absl::ascii_isgraph(text.back())) {
    return text;
  }
  while (DropPrefix(text, kSpaces) || DropSuffix(text, kSpaces)) {
  }
  return text;
}

std::optional<PlainNumber> ReadNumber(std::string_view text, DecimalMark mark) {
  PlainNumber number;
  text = TrimPadding(text);
  const bool negative = TakeSign(text, number);
  std::string whole;
  if (!TakeWholePart(text, mark, whole, number)) {
    return std::nullopt;
  }
  const std::string_view fraction =
      DropPrefix(text, {mark == DecimalMark::kPoint ? "." : ","}) ? TakeDigits(text) : "";
  int exponent = 0;
  number.has_exponent = DropPrefix(text, {"e+", "E+", "e", "E"});
  if (number.has_exponent) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), exponent);
    if (error != std::errc{} || exponent > kMaxExponent || exponent < -kMaxExponent) {
      return std::nullopt;
    }
    text = {end, text.end()};
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) {
    return std::nullopt;
  }

  number.looks_like_code = number.looks_like_code || (whole.size() > 1 && whole.front() == '0');
  number.text = (negative ? "-" : "") + (whole.empty() ? "0" : whole);
  if (!fraction.empty()) {
    number.text.append(".").append(fraction);
  }
  if (exponent != 0) {
    number.text += "e" + std::to_string(exponent);
  }
  const int point = static_cast<int>(whole.size()) + exponent;
  const std::string& digits = whole.append(fraction);
  number.written_scale = std::max(0, static_cast<int>(digits.size()) - point);
  if (const std::size_t first = digits.find_first_not_of('0'); first != digits.npos) {
    number.whole_digits = std::max(0, point - static_cast<int>(first));
    number.needed_scale = std::max(0, static_cast<int>(digits.find_last_not_of('0')) + 1 - point);
  }
  return number;
}

DecimalMark MarkShownBy(std::string_view text) {
  if (text.find_first_of(".,") == text.npos) {
    return DecimalMark::kUnknown;
  }
  const bool point = ReadNumber(text, DecimalMark::kPoint).has_value();
  if (point == ReadNumber(text, DecimalMark::kComma).has_value()) {
    return DecimalMark::kUnknown;
  }
  return point ? DecimalMark::kPoint : DecimalMark::kComma;
}

}  // namespace orrery::sources
