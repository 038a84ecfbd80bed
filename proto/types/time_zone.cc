#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/sql_states.h"
#include "proto/types/text_cursor.h"
#include "proto/types/utf8.h"

namespace orrery {
namespace {

struct Abbreviation {
  std::string_view name;
  int minutes_east;
};

constexpr auto kAbbreviations = std::to_array<Abbreviation>({
    {"utc", 0},    {"gmt", 0},     {"z", 0},       {"zulu", 0},   {"wet", 0},    {"bst", 60},
    {"cet", 60},   {"cest", 120},  {"eet", 120},   {"eest", 180}, {"jst", 540},  {"kst", 540},
    {"hkt", 480},  {"aest", 600},  {"aedt", 660},  {"nzst", 720}, {"nzdt", 780}, {"est", -300},
    {"edt", -240}, {"cst", -360},  {"cdt", -300},  {"mst", -420}, {"mdt", -360}, {"pst", -480},
    {"pdt", -420}, {"akst", -540}, {"akdt", -480}, {"hst", -600}, {"met", 60},   {"mest", 120},
    {"mez", 60},   {"mesz", 120},
});

/// The database's names by their lower-case spelling. Only these reach Abseil, which would take any
/// other name for a path to open.
const std::map<std::string, std::string>& ZoneNames() {
  static const auto names = [] {
    const std::filesystem::path root = "/usr/share/zoneinfo";
    std::map<std::string, std::string> found;
    std::error_code missing;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root, missing)) {
      const std::string name = entry.path().lexically_relative(root).string();
      if (absl::ascii_isupper(name.front())) {
        found.emplace(absl::AsciiStrToLower(name), name);
      }
    }
    return found;
  }();
  return names;
}

constexpr int kMaxOffsetHours = 15;

std::optional<absl::TimeZone> AbbreviatedZone(std::string_view name) {
  for (const Abbreviation& abbreviation : kAbbreviations) {
    if (EqualsIgnoringCase(abbreviation.name, name)) {
      return absl::FixedTimeZone(abbreviation.minutes_east * 60);
    }
  }
  return std::nullopt;
}

std::optional<absl::TimeZone> DatabaseZone(std::string_view name) {
  const auto found = ZoneNames().find(absl::AsciiStrToLower(std::string(name)));
  if (absl::TimeZone zone; found != ZoneNames().end() && absl::LoadTimeZone(found->second, &zone)) {
    return zone;
  }
  return std::nullopt;
}

std::optional<absl::TimeZone> PosixOffsetZone(std::string_view name) {
  TextCursor cursor(name);
  if (!cursor.AcceptWord("utc")) {
    cursor.AcceptWord("gmt");
  }
  const bool east = cursor.AcceptSign();
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  std::int64_t seconds = 0;
  if (cursor.ReadDigits(hours, 2) == 0 ||
      (cursor.Accept(':') && cursor.ReadDigits(minutes, 2) == 0) ||
      (cursor.Accept(':') && cursor.ReadDigits(seconds, 2) == 0) || !cursor.at_end() ||
      hours > kMaxOffsetHours || minutes > 59 || seconds > 59) {
    return std::nullopt;
  }
  const auto offset = static_cast<int>((hours * 60 + minutes) * 60 + seconds);
  return absl::FixedTimeZone(east ? offset : -offset);
}

std::optional<absl::TimeZone> HoursEastZone(std::string_view name) {
  if (double hours = 0;
      absl::SimpleAtod(std::string(name), &hours) && std::abs(hours) < kMaxOffsetHours + 1) {
    return absl::FixedTimeZone(static_cast<int>(hours * 3600));
  }
  return std::nullopt;
}

}  // namespace

std::int64_t InstantToLocal(std::int64_t instant, absl::TimeZone zone) {
  if (!IsFiniteTime(instant) || zone == absl::UTCTimeZone()) {
    return instant;
  }
  return instant + zone.At(absl::FromUnixMicros(instant)).offset * kMicrosPerSecond;
}

std::int64_t LocalToInstant(std::int64_t local, absl::TimeZone zone) {
  if (!IsFiniteTime(local) || zone == absl::UTCTimeZone()) {
    return local;
  }
  const auto found = zone.At(absl::CivilSecond(1970) + FloorDivide(local, kMicrosPerSecond));
  return absl::ToUnixMicros(std::max(found.pre, found.post)) + FloorModulo(local, kMicrosPerSecond);
}

std::optional<absl::TimeZone> FindTimeZone(std::string_view name) {
  for (const auto find : {AbbreviatedZone, DatabaseZone, PosixOffsetZone}) {
    if (const std::optional<absl::TimeZone> zone = find(name)) {
      return zone;
    }
  }
  return std::nullopt;
}

absl::TimeZone TimeZoneArgument(std::string_view name) {
  const std::optional<absl::TimeZone> zone = FindTimeZone(name);
  if (!zone) {
    Fail(sqlstate::kInvalidSettingValue,
         "The time zone \"{}\" is not known. Use a name such as Europe/Berlin or UTC.",
         FirstCharacters(name, 80));
  }
  return *zone;
}

absl::TimeZone TimeZoneNamed(std::string_view name) {
  if (const std::optional<absl::TimeZone> zone = HoursEastZone(name)) {
    return *zone;
  }
  // A zone that never changes stays a fixed one, since the fast paths look for Abseil's own UTC.
  const absl::TimeZone argument = TimeZoneArgument(name);
  absl::TimeZone::CivilTransition change;
  const std::optional<absl::TimeZone> zone = DatabaseZone(name);
  return zone && zone->NextTransition(absl::UnixEpoch(), &change) ? *zone : argument;
}

}  // namespace orrery
