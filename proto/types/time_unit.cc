#include "proto/types/time_unit.h"

#include <array>

#include "proto/types/calendar.h"
#include "proto/types/text_cursor.h"

namespace orrery {
namespace {

struct UnitFacts {
  std::string_view spellings;
  std::int64_t length;  ///< In microseconds up to a week, and then in months.
};

constexpr auto kUnits = std::to_array<UnitFacts>({
    {"microsecond microseconds us usec usecs usecond useconds", 1},
    {"millisecond milliseconds ms msec msecs msecond mseconds", 1000},
    {"second seconds s sec secs", kMicrosPerSecond},
    {"minute minutes m min mins", kMicrosPerMinute},
    {"hour hours h hr hrs", kMicrosPerHour},
    {"day days d", kMicrosPerDay},
    {"week weeks w", 7 * kMicrosPerDay},
    {"month months mon mons", 1},
    {"quarter quarters qtr", 3},
    {"year years y yr yrs", 12},
    {"decade decades dec decs", 120},
    {"century centuries c cent", 1200},
    {"millennium millennia millenniums mil mils", 12'000},
});

}  // namespace

std::optional<TimeUnit> FindTimeUnit(std::string_view name) {
  for (std::size_t unit = 0; unit < kUnits.size(); ++unit) {
    for (TextCursor cursor(kUnits[unit].spellings); !cursor.at_end(); cursor.SkipSpaces()) {
      if (EqualsIgnoringCase(cursor.TakeWhile(IsLetter), name)) {
        return static_cast<TimeUnit>(unit);
      }
    }
  }
  return std::nullopt;
}

std::int64_t MicrosIn(TimeUnit unit) { return kUnits[static_cast<std::size_t>(unit)].length; }

int MonthsIn(TimeUnit unit) {
  return static_cast<int>(kUnits[static_cast<std::size_t>(unit)].length);
}

}  // namespace orrery
