#include "proto/types/value_text.h"

#include <absl/time/civil_time.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"

namespace orrery {
namespace {

void ExpectReadsBack(const Value& value, absl::TimeZone zone = absl::UTCTimeZone()) {
  const std::string text = ValueText(value, zone);
  EXPECT_TRUE(ParseValue(text, value.type(), zone) == value) << text;
}

TEST(ValueText, EveryTypeReadsBackWhatItShows) {
  std::mt19937_64 random(1);
  const absl::TimeZone zone = TimeZoneNamed("America/St_Johns");
  const auto any_size = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
  for (int i = 0; i < 5000; ++i) {
    const std::int64_t day = std::clamp(any_size() % kMaxDay, kMinDay + 3, kMaxDay - 3);
    const std::int64_t time = day * kMicrosPerDay + any_size() % kMicrosPerDay;
    ExpectReadsBack(Value::BigInt(any_size()));
    ExpectReadsBack(Value::Double(std::bit_cast<double>(random())));
    ExpectReadsBack(
        Value::Of<double>(kRealType, std::bit_cast<float>(static_cast<std::uint32_t>(random()))));
    ExpectReadsBack(Value::Of(Type::Numeric(38, i % 39), Int128{any_size()} * any_size()));
    ExpectReadsBack(Value::Of(kDateType, day));
    ExpectReadsBack(Value::Of(kTimestampType, time));
    ExpectReadsBack(Value::Of(kTimestampTzType, time), zone);
    ExpectReadsBack(Value::Of(
        kIntervalType,
        Interval::Checked(any_size() % 10'000, any_size() % 100'000, any_size() / 2).Pack()));
  }
}

TEST(ValueText, RefusesTextThatIsNotOfTheType) {
  const std::pair<Type, const char*> cases[] = {{kIntegerType, ""},
                                                {kIntegerType, "1 2"},
                                                {kIntegerType, "+-1"},
                                                {kIntegerType, "2147483648"},
                                                {kDoubleType, "1e999"},
                                                {kDoubleType, "1,5"},
                                                {kBooleanType, "o"},
                                                {Type::Numeric(4, 2), "99.995"},
                                                {Type::Numeric(4, 2), "."},
                                                {Type::Numeric(38, 0), "1e38"},
                                                {kDateType, "01/02/2022"},
                                                {kDateType, "2023-02-29"},
                                                {kDateType, "0000-01-01"},
                                                {kTimestampType, "2022-06-01 24:00:01"},
                                                {kTimestampTzType, "2022-06-01 10:00 ../UTC"},
                                                {kIntervalType, "1 2"},
                                                {Type{TypeId::kText, 0, 0, 2}, "abc"}};
  for (const auto& [type, text] : cases) {
    try {
      ADD_FAILURE() << text << " was read as " << ValueText(ParseValue(text, type));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kBadValue) << error.what();
    }
  }
}

TEST(Calendar, AgreesWithAbseil) {
  for (std::int64_t days = kMinDay; days <= kMaxDay; days += std::abs(days) < 30'000 ? 1 : 9973) {
    const absl::CivilDay expected = absl::CivilDay(1970) + days;
    const CivilDate date = CivilFromDays(days);
    ASSERT_EQ(absl::CivilDay(date.year, date.month, date.day), expected);
    ASSERT_EQ(DaysFromCivil(date), days);
    ASSERT_EQ(IsoWeekday(days), static_cast<int>(absl::GetWeekday(expected)) + 1);
  }
}

}  // namespace
}  // namespace orrery
