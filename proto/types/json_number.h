#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "proto/types/jsonb.h"

// The numbers in jsonb: exact decimals of any length, which remember how many decimals they show.

namespace orrery {

/// PostgreSQL's limits on the digits before and after the point.
inline constexpr int kMaxJsonWholeDigits = 131'072;
inline constexpr int kMaxJsonDecimals = 16'383;

/// Appends the tag and the rest. Returns how many digits the number shows, or nothing past a limit.
/// Requires: `text` is a number in JSON.
[[nodiscard]] std::optional<std::size_t> AppendJsonbNumber(std::string_view text,
                                                           std::string& bytes);

// These take what follows the tag from the front of `bytes`.
void SkipJsonbNumber(JsonbTag tag, std::string_view& bytes);
void ShowJsonbNumber(JsonbTag tag, std::string_view& bytes, std::string& text);

}  // namespace orrery
