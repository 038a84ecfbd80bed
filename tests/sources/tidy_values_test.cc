// The word-at-a-time parsers, against the parser of SQL literals.

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <string_view>

#include "client/sources/values/tidy_parser.h"
#include "proto/types/time_text.h"
#include "proto/types/value_text.h"

namespace orrery::sources {
namespace {

/// Whether the tidy parser takes `text`. If it does, its value must be the literal's.
bool Agrees(const std::string& text, Type type) {
  const std::string padded = text + std::string(kTidyPadding, '7');
  bool taken = false;
  WithTidyParser(type, '.', true, [&]<typename T>(auto parse) {
    T value{};
    taken = parse(std::string_view(padded.data(), text.size()), value);
    Column literal(type);
    EXPECT_TRUE(!taken || (AppendParsedValue(text, {}, literal) && literal.values<T>()[0] == value))
        << text << " as " << type.ToString();
  });
  return taken;
}

/// Tries `pattern` with random digits for `#`, and then also with one byte wrong.
void CheckPattern(std::string_view pattern, Type type) {
  constexpr std::string_view kStrays = " -+./:0T\x80\xB0\xFF";
  std::mt19937 random(3);
  int taken = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text(pattern);
    for (char& c : text) {
      c = c == '#' ? static_cast<char>('0' + random() % 10) : c;
    }
    taken += Agrees(text, type) ? 1 : 0;
    text[random() % text.size()] = kStrays[random() % kStrays.size()];
    Agrees(text, type);
  }
  EXPECT_GT(taken, 0) << pattern;
}

TEST(TidyValues, Integers) {
  for (std::size_t digits = 1; digits <= kMaxInt64Digits + 1; ++digits) {
    CheckPattern(std::string(digits, '#'), kBigIntType);
    CheckPattern("-" + std::string(digits, '#'), kBigIntType);
  }
  CheckPattern("92233720368547758##", kBigIntType);
  CheckPattern("-92233720368547758##", kBigIntType);
  CheckPattern("#####", kSmallIntType);
  CheckPattern("-##########", kIntegerType);
}

TEST(TidyValues, DecimalsAndFloats) {
  for (const char* pattern : {"#", "-###.#", "#.##", "0####.##", "####"}) {
    CheckPattern(pattern, Type::Numeric(6, 2));
  }
  CheckPattern("#####.##", Type::Numeric(7, 2));
  CheckPattern("#.######", Type::Numeric(7, 6));
  CheckPattern("#########.#########", Type::Numeric(38, 9));
  CheckPattern("-#.################e-##", kDoubleType);
  CheckPattern("#.#######e##", kRealType);
}

TEST(TidyValues, Times) {
  CheckPattern("####-0#-2#", kDateType);
  CheckPattern("##00-02-##", kDateType);
  CheckPattern("19##-1#-1# ##:##:##", kTimestampType);
  CheckPattern("20##-0#-0#T1#:2#:3#.###Z", kTimestampTzType);
  CheckPattern("20##-0#-0# 1#:2#:3#.######+00", kTimestampTzType);
}

TEST(TidyValues, EveryDayOfFourCenturies) {
  for (std::int64_t day = -73'000; day < 73'100; ++day) {
    std::string text;
    AppendDate(day, text);
    ASSERT_TRUE(Agrees(text, kDateType)) << text;
  }
}

}  // namespace
}  // namespace orrery::sources
