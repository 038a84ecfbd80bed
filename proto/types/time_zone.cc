#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "proto/types/calendar.h"
#include "proto/types/error.h"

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
    {"pdt", -420}, {"akst", -540}, {"akdt", -480}, {"hst", -600},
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

std::optional<absl::TimeZone> PosixOffsetZone(absl::string_view name) {
  if (!absl::ConsumePrefix(&name, "utc")) {
    absl::ConsumePrefix(&name, "gmt");
  }
  const std::size_t colon = name.find(':');
  int hours = 0;
  unsigned minutes = 0;
  if (!absl::SimpleAtoi(name.substr(0, colon), &hours) || hours < -15 || hours > 15 ||
      (colon != name.npos && !absl::SimpleAtoi(name.substr(colon + 1), &minutes)) || minutes > 59) {
    return std::nullopt;
  }
  const int seconds = std::abs(hours) * 3600 + static_cast<int>(minutes) * 60;
  return absl::FixedTimeZone(name.front() == '-' ? seconds : -seconds);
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
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  for (const Abbreviation& abbreviation : kAbbreviations) {
    if (abbreviation.name == lower) {
      return absl::FixedTimeZone(abbreviation.minutes_east * 60);
    }
  }
  const auto found = ZoneNames().find(lower);
  if (absl::TimeZone zone; found != ZoneNames().end() && absl::LoadTimeZone(found->second, &zone)) {
    return zone;
  }
  return PosixOffsetZone(lower);
}

absl::TimeZone TimeZoneNamed(std::string_view name) {
  const std::optional<absl::TimeZone> zone = FindTimeZone(name);
  if (!zone) {
    Fail(ErrorCode::kInvalidArgument,
         "The time zone \"{:.80}\" is not known. Use a name such as Europe/Berlin or UTC.", name);
  }
  return *zone;
}

}  // namespace orrery
