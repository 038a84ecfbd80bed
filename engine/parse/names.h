#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proto/types/qualified_name.h"

namespace orrery {

/// Names ignore the case of ASCII letters.
[[nodiscard]] bool SameName(std::string_view left, std::string_view right);
[[nodiscard]] std::string LowerCase(std::string_view name);
[[nodiscard]] std::string UpperCase(std::string_view name);

/// The name of an encoding is compared by its letters and digits alone.
[[nodiscard]] bool NamesUtf8(std::string_view encoding);

/// ` Did you mean "revenue"?`, or nothing if no candidate is near.
[[nodiscard]] std::string Suggestion(std::string_view name,
                                     std::span<const std::string> candidates);

}  // namespace orrery
