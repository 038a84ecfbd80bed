// to_char of numbers.

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/functions/characters.h"
#include "engine/functions/number_pattern.h"
#include "engine/functions/registry.h"
#include "engine/functions/time_pattern.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

class NumberWriter {
 public:
  explicit NumberWriter(std::string_view pattern) : pattern_(NumberPattern::Read(pattern)) {
    if (std::ranges::count(pattern_.tokens, Kind::kCurrency, &NumberPattern::Token::kind) > 0) {
      Fail(ErrorCode::kUnsupported,
           "The number pattern L is not supported. Put text in double quotes.");
    }
  }

  [[nodiscard]] int decimals() const { return pattern_.decimals; }

  /// The same pattern without its last decimals.
  [[nodiscard]] NumberWriter WithDecimals(int decimals) const {
    NumberWriter fewer = *this;
    std::vector<NumberPattern::Token>& tokens = fewer.pattern_.tokens;
    for (auto token = tokens.end(); fewer.pattern_.decimals > decimals;) {
      if ((--token)->kind == Kind::kDigit) {
        token = tokens.erase(token);
        --fewer.pattern_.decimals;
      }
    }
    return fewer;
  }

  /// `digits` is like `-12.5`, with at most `decimals()` decimals. Anything else shows as `#`.
  [[nodiscard]] std::string Show(std::string_view digits) const {
    TextCursor cursor(digits);
    const bool negative = cursor.AcceptSign();
    const bool is_number = IsDigit(cursor.Peek());
    cursor.Accept('0');
    std::string whole(cursor.TakeWhile(IsDigit));
    cursor.Accept('.');
    std::string fraction(cursor.rest());
    fraction.resize(pattern_.decimals, '0');
    if (!is_number || std::ssize(whole) > pattern_.whole_places) {
      whole.assign(pattern_.whole_places, '#');
      fraction.assign(pattern_.decimals, '#');
    }
    while (pattern_.compact && std::ssize(fraction) > pattern_.kept_decimals &&
           fraction.back() == '0') {
      fraction.pop_back();
    }
    const int least_whole =
        std::max(pattern_.zero_places, fraction.empty() && pattern_.whole_places > 0 ? 1 : 0);
    whole.insert(0, std::max(least_whole - static_cast<int>(whole.size()), 0), '0');
    return Lay(whole, fraction, negative);
  }

 private:
  using Kind = NumberPattern::Kind;
  using Sign = NumberPattern::Sign;

  [[nodiscard]] std::string_view Blank() const { return pattern_.compact ? "" : " "; }

  [[nodiscard]] std::string_view SignBefore(bool negative) const {
    switch (pattern_.sign) {
      case Sign::kBefore:
        return negative ? "-" : Blank();
      case Sign::kAlwaysBefore:
        return negative ? "-" : "+";
      case Sign::kBrackets:
        return negative ? "<" : Blank();
      default:
        return "";
    }
  }

  [[nodiscard]] std::string_view SignAfter(bool negative) const {
    if (pattern_.sign == Sign::kAlwaysAfter) {
      return negative ? "-" : "+";
    }
    return pattern_.sign != Sign::kBrackets ? "" : (negative ? ">" : Blank());
  }

  [[nodiscard]] std::string Lay(const std::string& whole, const std::string& fraction,
                                bool negative) const {
    const bool shows_point =
        pattern_.has_point && (pattern_.decimals > 0 || whole.empty() || whole[0] == '#');
    const std::string shown = whole + (shows_point ? "." : "") + fraction;
    const int place_count =
        pattern_.whole_places + (pattern_.has_point ? 1 : 0) + pattern_.decimals;
    const int first_shown = pattern_.whole_places - static_cast<int>(whole.size());
    int place = 0;
    std::string text;
    for (const NumberPattern::Token& token : pattern_.tokens) {
      switch (token.kind) {
        case Kind::kDigit:
        case Kind::kPoint:
          text += place == first_shown ? SignBefore(negative) : "";
          text += place < first_shown
                      ? Blank()
                      : std::string_view(shown).substr(
                            std::min<std::size_t>(place - first_shown, shown.size()), 1);
          text += ++place == place_count ? SignAfter(negative) : "";
          break;
        case Kind::kComma:
          text += place > first_shown ? "," : Blank();
          break;
        case Kind::kMinus:
          text += negative ? "-" : Blank();
          break;
        case Kind::kPlus:
          text += negative ? Blank() : "+";
          break;
        case Kind::kEitherSign:
          text += negative ? "-" : "+";
          break;
        case Kind::kOrdinal:
          if (!negative && !pattern_.has_point && !whole.empty() && IsDigit(whole.back())) {
            const std::string_view suffix =
                OrdinalSuffix(std::stoi(whole.substr(whole.size() < 2 ? 0 : whole.size() - 2)));
            text += token.text == "TH" ? ToUpperCase(suffix) : suffix;
          }
          break;
        case Kind::kCurrency:
        case Kind::kText:
          text += token.text;
      }
    }
    return text;
  }

  NumberPattern pattern_;
};

std::string RoundedDigits(Int128 units, int scale, int decimals) {
  std::string digits;
  AppendDecimal(*Rescale(units, scale, std::min(scale, decimals)), std::min(scale, decimals),
                digits);
  return digits;
}

std::string RoundedDigits(FloatingDecimal number, int decimals) {
  if (number.scale() > decimals) {
    number =
        FloatingDecimal::FromUnits(*Rescale(number.units(), number.scale(), decimals), decimals);
  }
  std::string digits;
  number.AppendTo(digits);
  return digits;
}

std::string RoundedDigits(double value, int decimals) {
  const std::optional<Int128> units = DoubleToDecimal(value, decimals);
  return units ? RoundedDigits(*units, decimals, decimals)
               : fmt::format("{:.{}f}", value, decimals);
}

/// PostgreSQL shows no decimals past a double's fifteenth digit, or a real's sixth.
int TrustedDecimals(double value, Type type) {
  const auto whole_digits = static_cast<int>(fmt::formatted_size("{:.0f}", std::abs(value)));
  return std::isfinite(value) ? std::max((type.id == TypeId::kReal ? 6 : 15) - whole_digits, 0)
                              : kMaxNumericDigits;
}

Prepared PrepareNumberText(const Preparation& preparation) {
  return {
      [pattern = NumberWriter(preparation.settings[0].As<std::string_view>())](const Call& call) {
        const Type type = call.arguments[0].type();
        if (type.is_float()) {
          return MapRows<double>(call, [&](double value) {
            const int decimals = TrustedDecimals(value, type);
            return decimals < pattern.decimals()
                       ? pattern.WithDecimals(decimals).Show(RoundedDigits(value, decimals))
                       : pattern.Show(RoundedDigits(value, pattern.decimals()));
          });
        }
        if (type.is_floating_decimal()) {
          return MapRows<Int128>(call, [&](Int128 packed) {
            return pattern.Show(RoundedDigits(FloatingDecimal::Unpack(packed), pattern.decimals()));
          });
        }
        return MapRows<Int128>(call, [&](Int128 units) {
          return pattern.Show(RoundedDigits(units, type.scale, pattern.decimals()));
        });
      }};
}

}  // namespace

void AddNumberFormatting(FunctionRegistry& registry) {
  using namespace parameters;
  for (const Parameter number : {kInteger, kNumeric, kDouble}) {
    registry.AddPrepared("to_char", {number, kTextSetting}, kTextType, PrepareNumberText);
  }
}

}  // namespace orrery
