#include "engine/system/setting_definitions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "engine/parse/names.h"
#include "engine/parse/tokens.h"
#include "proto/types/calendar.h"
#include "proto/types/error.h"
#include "proto/types/interval.h"
#include "proto/types/sql_states.h"
#include "proto/types/value_text.h"
#include "storage/state/lineage.h"

namespace orrery {
namespace {

using Setting = const SettingDefinition&;

/// The largest first.
constexpr auto kMillisecondsByUnit = std::to_array<std::pair<std::string_view, std::int64_t>>(
    {{"d", 86'400'000}, {"h", 3'600'000}, {"min", 60'000}, {"s", 1000}, {"ms", 1}});

[[noreturn]] void FailToHonour(Setting setting, std::string_view value, std::string_view choices) {
  Fail(ErrorCode::kUnsupported, "{} cannot be \"{}\". Orrery supports {}.", setting.name, value,
       choices);
}

std::string OneOf(Setting setting, std::string_view value,
                  const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, LowerCase(value)) == 0) {
    FailToHonour(setting, value, absl::StrJoin(choices, ", "));
  }
  return LowerCase(value);
}

std::string AnyText(Setting /*setting*/, std::string_view value) { return std::string(value); }

std::string OnlyDefault(Setting setting, std::string_view value) {
  if (!SameName(value, setting.default_value)) {
    FailToHonour(setting, value, fmt::format("only {}", setting.default_value));
  }
  return std::string(setting.default_value);
}

std::string OnOrOff(Setting setting, std::string_view value) {
  try {
    const Value truth = ParseValue(value, kBooleanType, absl::UTCTimeZone());
    return truth == Value::Boolean(true) ? "on" : "off";
  } catch (const Error&) {
    Fail(sqlstate::kInvalidSettingValue, "{} is on or off, not \"{}\".", setting.name, value);
  }
}

std::string FixedSwitch(Setting setting, std::string_view value) {
  return OnlyDefault(setting, OnOrOff(setting, value));
}

/// SQL_ASCII asks for the bytes as they are. psql does so in the C locale.
std::string Utf8Encoding(Setting setting, std::string_view value) {
  return SameName(value, "SQL_ASCII") ? "SQL_ASCII"
                                      : OnlyDefault(setting, NamesUtf8(value) ? "UTF8" : value);
}

/// Any order is met, since a date that depends on it is refused.
std::string IsoDateStyle(Setting setting, std::string_view value) {
  std::string order = "MDY";
  const std::string lower = LowerCase(value);
  for (const absl::string_view part : absl::StrSplit(lower, ',')) {
    const auto word = absl::StripAsciiWhitespace(part);
    if (word == "dmy" || word == "euro" || word == "european") {
      order = "DMY";
    } else if (word == "ymd") {
      order = "YMD";
    } else if (word != "iso" && word != "mdy" && word != "us" && word != "default") {
      FailToHonour(setting, value, "only ISO, with MDY, DMY or YMD");
    }
  }
  return "ISO, " + order;
}

/// The strictest level meets the promises of the others.
std::string IsolationLevel(Setting setting, std::string_view value) {
  OneOf(setting, value, {"serializable", "repeatable read", "read committed", "read uncommitted"});
  return std::string(setting.default_value);
}

/// Each of these asks for the shortest text that reads back as the same number.
std::string FloatDigits(Setting setting, std::string_view value) {
  return OneOf(setting, value, {"1", "2", "3"});
}

std::string MessageLevel(Setting setting, std::string_view value) {
  return OneOf(
      setting, value,
      {"debug5", "debug4", "debug3", "debug2", "debug1", "log", "notice", "warning", "error"});
}

std::string TimeoutText(Setting /*setting*/, std::string_view value) {
  const std::int64_t length = ParseTimeout(value).count();
  const auto& [unit, size] = *std::ranges::find_if(
      kMillisecondsByUnit, [&](const auto& entry) { return length % entry.second == 0; });
  return length == 0 ? "0" : fmt::format("{}{}", length / size, unit);
}

std::string NoTimeout(Setting setting, std::string_view value) {
  return OnlyDefault(setting, TimeoutText(setting, value));
}

std::string CheckedSearchPath(Setting /*setting*/, std::string_view value) {
  static_cast<void>(ParseSearchPath(value));
  return std::string(value);
}

std::string CommitText(Setting /*setting*/, std::string_view value) {
  return value.empty() ? "" : CommitPosition::Parse(value).ToString();
}

std::string ZoneName(Setting setting, std::string_view value) {
  std::string name(value);
  if (constexpr std::string_view kPrefix = "INTERVAL "; value.starts_with(kPrefix)) {
    const std::optional<Interval> east = ParseInterval(value.substr(kPrefix.size()));
    if (!east || east->months != 0 || east->days != 0) {
      FailToHonour(setting, value, "an interval of hours and minutes");
    }
    name = fmt::to_string(static_cast<double>(east->micros) / (3600 * kMicrosPerSecond));
  }
  const std::string declared = TimeZoneNamed(name).name();
  return SameName(declared, name) ? declared : name;
}

constexpr auto kDefinitions = std::to_array<SettingDefinition>({
    {"application_name", "", AnyText, "The client's name for itself"},
    {"block_size", "8192", nullptr, "The bytes of a page, for tools that count sizes in pages"},
    {"bytea_output", "hex", OnlyDefault, "How bytes are written as text"},
    {"client_encoding", "UTF8", Utf8Encoding, "The encoding of the client's text"},
    {kMessageLevelSetting, "notice", MessageLevel, "From warning on, no notices are sent"},
    {kDatabaseIdSetting, "", nullptr, "The same for a primary, its replicas and its backups"},
    {"DateStyle", "ISO, MDY", IsoDateStyle, "How dates are written and read"},
    {"default_table_access_method", "heap", OnlyDefault,
     "What the catalog calls a table's storage"},
    {"default_transaction_deferrable", "off", OnOrOff, "Either is met: readers never conflict"},
    {"default_transaction_isolation", "serializable", IsolationLevel, "It meets every level"},
    {kDefaultReadOnlySetting, "off", OnOrOff, "Whether new transactions refuse writes"},
    {"extra_float_digits", "1", FloatDigits, "Floats are written without loss"},
    {"idle_in_transaction_session_timeout", "0", NoTimeout, "Only --transaction-timeout applies"},
    {kStandbySetting, "off", nullptr, "Whether the server only follows another"},
    {"integer_datetimes", "on", nullptr, "Times are counts of microseconds"},
    {"IntervalStyle", "postgres", OnlyDefault, "How intervals are written"},
    {kSuperuserSetting, "off", nullptr, "Whether the caller's role is admin"},
    {"jit", "off", FixedSwitch, "Queries are not compiled"},
    {kLastCommitSetting, "", nullptr, "The last commit that this server has"},
    {"lc_collate", "C", nullptr, "Text sorts by bytes"},
    {"lc_ctype", "C.UTF-8", nullptr, "Letters are those of Unicode"},
    {"lc_messages", "C", OnlyDefault, "Messages are in English"},
    {"lc_monetary", "C", OnlyDefault, "No locale shapes amounts"},
    {"lc_numeric", "C", OnlyDefault, "No locale shapes numbers"},
    {"lc_time", "C", OnlyDefault, "Months and days have English names"},
    {"lock_timeout", "0", NoTimeout, "Only statement_timeout limits a wait"},
    {"max_identifier_length", "255", nullptr, "The most bytes of a name"},
    {"max_index_keys", "1600", nullptr, "The most columns of a key"},
    {kMinCommitSetting, "", CommitText, "A commit that a replica waits for before it reads"},
    {"role", "none", OnlyDefault, "A session keeps the role of its token"},
    {"row_security", "on", FixedSwitch, "Policies always apply"},
    {kSearchPathSetting, R"("$user", public)", CheckedSearchPath,
     "The schemas in which a name is looked up"},
    {"server_encoding", "UTF8", nullptr, "The encoding of stored text"},
    {"server_version", "15.0", nullptr, "The PostgreSQL whose SQL is spoken"},
    {"server_version_num", "150000", nullptr, "The same as a number"},
    {kUserSetting, "", nullptr, "The name of the token or certificate"},
    {"ssl_renegotiation_limit", "0", OnlyDefault, "TLS is never renegotiated"},
    {"standard_conforming_strings", "on", FixedSwitch, "A backslash in quotes is a backslash"},
    {kStatementTimeoutSetting, "0", TimeoutText, "The most time for a request, or 0 for any"},
    {"synchronous_commit", "on", FixedSwitch, "A commit is durable once it is acknowledged"},
    {kTimeZoneSetting, "UTC", ZoneName, "The zone in which instants are written and read"},
    {"transaction_deferrable", "off", OnOrOff, "Either is met: readers never conflict"},
    {"transaction_isolation", "serializable", IsolationLevel, "It meets every level"},
    {kReadOnlySetting, "off", OnOrOff, "Whether this transaction refuses writes"},
});

}  // namespace

std::span<const SettingDefinition> SettingDefinitions() { return kDefinitions; }

const SettingDefinition* FindSettingDefinition(std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kDefinitions, [&](Setting setting) { return SameName(setting.name, name); });
  return found == kDefinitions.end() ? nullptr : found;
}

std::string JoinSettingValues(std::string_view name, std::span<const std::string> values) {
  std::vector<std::string> items(values.begin(), values.end());
  if (SameName(name, kSearchPathSetting)) {
    std::ranges::transform(items, items.begin(), parser::QuoteUnlessPlain);
  } else if (items.size() > 1 && !SameName(name, "DateStyle")) {
    Fail(ErrorCode::kInvalidArgument, "{} takes one value, not a list.", name);
  }
  return absl::StrJoin(items, ", ");
}

std::vector<std::string> ParseSearchPath(std::string_view value) {
  std::vector<std::string> names;
  std::string_view rest = value;
  const auto take = [&](std::size_t length) {
    const std::string_view taken = rest.substr(0, length);
    rest.remove_prefix(taken.size());
    return taken;
  };
  const auto skip_blanks = [&] { take(rest.find_first_not_of(" \t\r\n")); };
  bool is_sound = true;
  for (skip_blanks(); is_sound && (!rest.empty() || !names.empty()); skip_blanks()) {
    std::string& name =
        names.emplace_back(take(rest.starts_with('"') ? 0 : rest.find_first_of(", \t\r\n")));
    is_sound = !name.empty() || rest.starts_with('"');
    while (rest.starts_with('"')) {
      take(1);
      name += take(rest.find('"'));
      is_sound = !take(1).empty();
      name += rest.starts_with('"') ? "\"" : "";
    }
    skip_blanks();
    if (rest.empty()) {
      break;
    }
    is_sound = is_sound && take(1) == ",";
  }
  if (!is_sound) {
    Fail(ErrorCode::kInvalidArgument, "search_path is a list of names with commas, not \"{}\".",
         value);
  }
  return names;
}

std::chrono::milliseconds ParseTimeout(std::string_view value) {
  const std::size_t digits = value.find_last_of("0123456789.") + 1;
  const std::string unit(absl::StripAsciiWhitespace(std::string(value.substr(digits))));
  const auto* const size = std::ranges::find_if(kMillisecondsByUnit, [&](const auto& entry) {
    return entry.first == (unit.empty() || unit == "us" ? std::string("ms") : unit);
  });
  double length = -1;
  if (double count = 0; size != kMillisecondsByUnit.end() &&
                        absl::SimpleAtod(std::string(value.substr(0, digits)), &count)) {
    length = std::rint(count * static_cast<double>(size->second) / (unit == "us" ? 1000 : 1));
  }
  if (std::isnan(length) || length < 0 || length > std::numeric_limits<std::int32_t>::max()) {
    Fail(sqlstate::kInvalidSettingValue,
         "\"{}\" is not a timeout. Give milliseconds, or a number with us, ms, s, min, h or d, up "
         "to 24 days.",
         value);
  }
  return std::chrono::milliseconds(static_cast<std::int64_t>(length));
}

}  // namespace orrery
