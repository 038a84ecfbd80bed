#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "proto/types/column.h"

namespace orrery {

/// Appends the row's value as results show it: `true`, `12.50`, `2022-06-01 10:20:00.5`.
/// `zone` applies to timestamptz. Requires: the row is not NULL.
void AppendValueText(const Column& column, std::size_t row, absl::TimeZone zone, std::string& text);

/// The same for one value; NULL gives `NULL`.
[[nodiscard]] std::string ValueText(const Value& value, absl::TimeZone zone = absl::UTCTimeZone());

/// Reads `text` as PostgreSQL reads a quoted literal of `type`.
/// Throws: kBadValue, naming the text and the type.
[[nodiscard]] Value ParseValue(std::string_view text, Type type,
                               absl::TimeZone zone = absl::UTCTimeZone());

/// The same, appended to `column`, without allocating. False, and nothing is added, for bad text.
[[nodiscard]] bool AppendParsedValue(std::string_view text, absl::TimeZone zone, Column& column);

/// Why `text` is not a value of `type`, in whole sentences.
[[nodiscard]] std::string WhyNotParsed(std::string_view text, Type type);
/// Throws that, as a kBadValue.
[[noreturn]] void FailToParse(std::string_view text, Type type);

/// Each value as results show it.
[[nodiscard]] Column FormatColumn(const Column& column, absl::TimeZone zone);
/// Throws: kBadValue, naming the text.
[[nodiscard]] Column ParseColumn(const Column& texts, Type type, absl::TimeZone zone);

/// Whether APIs send values as they are shown, since their bytes in memory are Orrery's own.
[[nodiscard]] constexpr bool TravelsAsItsText(Type type) {
  return type.id == TypeId::kChar || type.id == TypeId::kJsonb || type.id == TypeId::kEnum ||
         type.is_object_name();
}

}  // namespace orrery
