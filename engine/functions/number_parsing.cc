// to_number.

#include <algorithm>
#include <optional>
#include <string>

#include "engine/functions/number_pattern.h"
#include "engine/functions/registry.h"
#include "proto/types/decimal.h"
#include "proto/types/error.h"
#include "proto/types/floating_decimal.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

/// Reads one text as leniently as PostgreSQL does: a digit's place passes over whatever stands in
/// it, and the reading ends with the pattern or with the text.
class NumberReader {
 public:
  NumberReader(const NumberPattern& pattern, std::string_view text)
      : pattern_(pattern), text_(text), cursor_(text) {}

  /// In units of the pattern's last decimal.
  Int128 Read() {
    for (auto token = pattern_.tokens.begin(); token != pattern_.tokens.end() && !cursor_.at_end();
         ++token) {
      ReadToken(*token);
    }
    const std::size_t zeros = std::min(whole_.find_first_not_of('0'), whole_.size());
    const std::optional<Int128> units = ParseDecimal(whole_ + "." + fraction_, pattern_.decimals);
    if (!has_digits() || !units ||
        whole_.size() - zeros > static_cast<std::size_t>(pattern_.whole_places)) {
      Fail(sqlstate::kInvalidText, "\"{}\" is no number that fits the pattern of to_number.",
           FirstCharacters(text_, 80));
    }
    return sign_ == '-' ? -*units : *units;
  }

 private:
  using Kind = NumberPattern::Kind;
  using Sign = NumberPattern::Sign;

  static bool IsSign(char c) { return c == '-' || c == '+'; }

  [[nodiscard]] bool has_digits() const { return !whole_.empty() || !fraction_.empty(); }

  void SkipCharacters(std::size_t count) {
    cursor_.Take(FirstCharacters(cursor_.rest(), count).size());
  }

  /// Skips one character, unless it could be part of a number.
  void SkipDecoration() {
    const char next = cursor_.Peek();
    SkipCharacters(IsDigit(next) || IsSign(next) || next == '.' || next == ',' ? 0 : 1);
  }

  void ReadPlacedSign(std::string_view signs) {
    if (signs.find(cursor_.Peek()) != std::string_view::npos) {
      sign_ = cursor_.Take(1)[0];
    } else {
      SkipDecoration();
    }
  }

  void ReadToken(const NumberPattern::Token& token) {
    switch (token.kind) {
      case Kind::kDigit:
      case Kind::kPoint:
        ReadPlace(token.kind);
        break;
      case Kind::kComma:
        if (!pattern_.compact) {
          cursor_.Accept(',');
        }
        break;
      case Kind::kMinus:
        ReadPlacedSign("-");
        break;
      case Kind::kPlus:
        ReadPlacedSign("+");
        break;
      case Kind::kEitherSign:
        ReadPlacedSign("+-");
        break;
      case Kind::kCurrency:
        SkipDecoration();
        break;
      case Kind::kOrdinal:
        if (!pattern_.has_point) {
          SkipDecoration();
          SkipDecoration();
        }
        break;
      case Kind::kText:
        SkipCharacters(CountCharacters(token.text));
    }
  }

  void ReadPlace(Kind kind) {
    cursor_.Accept(' ');
    if (sign_ == 0 && kind == Kind::kDigit && !has_digits()) {
      if (IsSign(cursor_.Peek())) {
        sign_ = cursor_.Take(1)[0];
      } else if (pattern_.sign == Sign::kBrackets && cursor_.Accept('<')) {
        sign_ = '-';
      }
    }
    const char next = cursor_.Peek();
    cursor_.Take(1);
    if (IsDigit(next) && is_past_point_ && std::ssize(fraction_) == pattern_.decimals) {
      return;
    }
    const bool is_point = next == '.' && pattern_.has_point && !is_past_point_;
    is_past_point_ |= is_point;
    if (IsDigit(next)) {
      (is_past_point_ ? fraction_ : whole_) += next;
    }
    if (sign_ == 0 && has_digits()) {
      ReadTrailingSign(next, IsDigit(next) || is_point);
    }
  }

  /// The text may have fewer digits than the pattern, so that its sign comes early.
  void ReadTrailingSign(char in_place, bool was_read) {
    if (pattern_.sign == Sign::kAlwaysBefore || pattern_.sign == Sign::kAlwaysAfter) {
      if (was_read && IsSign(cursor_.Peek())) {
        sign_ = cursor_.Take(1)[0];
      }
    } else if (IsSign(in_place) && (pattern_.sign == Sign::kPlaced ||
                                    std::ranges::count(pattern_.tokens, Kind::kPlus,
                                                       &NumberPattern::Token::kind) > 0)) {
      sign_ = in_place;
    }
  }

  const NumberPattern& pattern_;
  std::string_view text_;
  TextCursor cursor_;
  char sign_ = 0;
  bool is_past_point_ = false;
  std::string whole_;
  std::string fraction_;
};

Prepared PrepareToNumber(const Preparation& preparation) {
  const auto written = preparation.settings[0].As<std::string_view>();
  const NumberPattern pattern = NumberPattern::Read(written);
  const auto kernel = [pattern, is_empty = written.empty()](const Call& call) {
    return MapRows<std::string_view>(call, [&](std::string_view text) -> std::optional<Int128> {
      if (is_empty) {
        return std::nullopt;
      }
      const Int128 units = NumberReader(pattern, text).Read();
      return call.type.is_floating_decimal()
                 ? FloatingDecimal::FromUnits(units, pattern.decimals).Pack()
                 : units;
    });
  };
  const int digits = std::clamp(pattern.whole_places + pattern.decimals, 1, kMaxNumericDigits);
  return {kernel, {}, Type::Numeric(digits, pattern.decimals)};
}

}  // namespace

void AddNumberParsing(FunctionRegistry& registry) {
  using namespace parameters;
  registry.AddPrepared("to_number", {kText, kTextSetting}, kFloatingDecimalType, PrepareToNumber);
}

}  // namespace orrery
