#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

// The parsers read ISO 8601 and RFC 3339 (`2022-06-01`, `2022-06-01T10:20:00.5+02:00`, `20220601`),
// `2022/06/01`, dates with a month's name, a zone's name after the time, `BC`, `epoch` and the
// infinities. They refuse `01/02/2022`, which countries read differently.

/// Days since 1970. A time of day is checked and dropped.
[[nodiscard]] std::optional<std::int64_t> ParseDate(std::string_view text);
/// As in PostgreSQL, a zone in the text is checked and dropped.
[[nodiscard]] std::optional<std::int64_t> ParseTimestamp(std::string_view text);
/// `zone` applies if the text names none.
[[nodiscard]] std::optional<std::int64_t> ParseTimestampTz(std::string_view text,
                                                           absl::TimeZone zone);
/// Microseconds since midnight. A date before it and a zone after it are checked and dropped.
[[nodiscard]] std::optional<std::int64_t> ParseTimeOfDay(std::string_view text);
/// Microseconds east of Greenwich, from ISO 8601's `+02`, `+0200` or `+02:00`.
[[nodiscard]] std::optional<std::int64_t> ParseZoneOffset(std::string_view text);

void AppendDate(std::int64_t days, std::string& text);
void AppendTimestamp(std::int64_t micros, std::string& text);
/// Ends in the offset, as in `2022-06-01 10:20:00+02`.
void AppendTimestampTz(std::int64_t instant, absl::TimeZone zone, std::string& text);
/// `10:20:00.5`. The hours may pass 23.
void AppendClock(std::uint64_t micros, std::string& text);
/// `+02`, or `+05:30`.
void AppendZoneOffset(int seconds_east, std::string& text);

}  // namespace orrery
