#include "engine/functions/number_pattern.h"

#include <utility>

#include "proto/types/error.h"
#include "proto/types/text_cursor.h"
#include "proto/types/type.h"

namespace orrery {
namespace {

void ReadPatternDigit(bool zero, NumberPattern& pattern) {
  pattern.tokens.push_back({NumberPattern::Kind::kDigit});
  if (pattern.has_point) {
    pattern.kept_decimals = zero ? pattern.decimals + 1 : pattern.kept_decimals;
    ++pattern.decimals;
  } else {
    ++pattern.whole_places;
    pattern.zero_places += zero || pattern.zero_places > 0 ? 1 : 0;
  }
}

void ReadPatternToken(TextCursor& cursor, NumberPattern& pattern) {
  using Kind = NumberPattern::Kind;
  using Sign = NumberPattern::Sign;
  const std::string_view rest = cursor.rest();
  if (cursor.AcceptWord("FM")) {
    pattern.compact = true;
  } else if (cursor.Accept('9') || cursor.Accept('0')) {
    ReadPatternDigit(rest[0] == '0', pattern);
  } else if (cursor.Accept('.') || cursor.AcceptWord("D")) {
    if (std::exchange(pattern.has_point, true)) {
      Fail(ErrorCode::kInvalidArgument, "A pattern must not have multiple decimal points.");
    }
    pattern.tokens.push_back({Kind::kPoint});
  } else if (cursor.Accept(',') || cursor.AcceptWord("G")) {
    pattern.tokens.push_back({Kind::kComma});
  } else if (cursor.AcceptWord("MI") || cursor.AcceptWord("SG")) {
    pattern.sign = Sign::kPlaced;
    pattern.tokens.push_back({LowerAscii(rest[0]) == 'm' ? Kind::kMinus : Kind::kEitherSign});
  } else if (cursor.AcceptWord("PL")) {
    pattern.tokens.push_back({Kind::kPlus});
  } else if (cursor.AcceptWord("PR")) {
    pattern.sign = Sign::kBrackets;
  } else if (cursor.AcceptWord("S")) {
    pattern.sign =
        pattern.whole_places + pattern.decimals == 0 ? Sign::kAlwaysBefore : Sign::kAlwaysAfter;
  } else if (cursor.AcceptWord("L")) {
    pattern.tokens.push_back({Kind::kCurrency});
  } else if (cursor.AcceptWord("TH")) {
    pattern.tokens.push_back({Kind::kOrdinal, std::string(rest.substr(0, 2))});
  } else if (cursor.AcceptWord("EEEE") || cursor.AcceptWord("RN") || cursor.AcceptWord("V")) {
    Fail(ErrorCode::kUnsupported,
         "The number pattern {} is not supported. Put text in double quotes.",
         rest.substr(0, rest.size() - cursor.rest().size()));
  } else if (cursor.Accept('"')) {
    pattern.tokens.push_back(
        {Kind::kText, std::string(cursor.TakeWhile([](char c) { return c != '"'; }))});
    cursor.Accept('"');
  } else {
    pattern.tokens.push_back({Kind::kText, std::string(cursor.Take(1))});
  }
}

}  // namespace

NumberPattern NumberPattern::Read(std::string_view text) {
  NumberPattern pattern;
  for (TextCursor cursor(text); !cursor.at_end();) {
    ReadPatternToken(cursor, pattern);
  }
  if (pattern.decimals > kMaxNumericDigits) {
    Fail(ErrorCode::kInvalidArgument, "A pattern may have at most {} decimals.", kMaxNumericDigits);
  }
  return pattern;
}

}  // namespace orrery
