#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <string_view>

#include "proto/types/column.h"

// Arrays as PostgreSQL spells them: `{1,NULL,"a b"}`.

namespace orrery {

/// The text of each element. Nothing if the array is malformed.
[[nodiscard]] std::optional<Column> SplitArrayText(std::string_view text);
[[nodiscard]] std::optional<std::string> ParseArray(std::string_view text, Type type,
                                                    absl::TimeZone zone);
/// A sentence. Requires: `ParseArray` failed.
[[nodiscard]] std::string WhyNotArray(std::string_view text, Type type);

void AppendArrayText(std::string_view array, Type type, absl::TimeZone zone, std::string& text);

}  // namespace orrery
