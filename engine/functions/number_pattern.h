#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace orrery {

/// A pattern of to_char for numbers, or of to_number.
struct NumberPattern {
  enum class Kind {
    kDigit,
    kPoint,
    kComma,
    kMinus,
    kPlus,
    kEitherSign,
    kCurrency,
    kOrdinal,
    kText
  };
  enum class Sign { kBefore, kAlwaysBefore, kAlwaysAfter, kBrackets, kPlaced };

  struct Token {
    Kind kind;
    std::string text;
  };

  /// Throws: kInvalidArgument and kUnsupported.
  [[nodiscard]] static NumberPattern Read(std::string_view text);

  std::vector<Token> tokens;
  Sign sign = Sign::kBefore;
  bool compact = false;
  bool has_point = false;
  int whole_places = 0;
  int zero_places = 0;  ///< The places before the point that show a leading zero.
  int decimals = 0;
  int kept_decimals = 0;  ///< Those that show a trailing zero even with FM.
};

}  // namespace orrery
