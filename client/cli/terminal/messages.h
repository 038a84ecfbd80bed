#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace orrery::cli {

void SayLine(std::string_view line);

/// Writes one line to standard error, with control characters made visible.
template <typename... Arguments>
void Say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  SayLine(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// `1.5 MB`.
[[nodiscard]] std::string SizeText(std::uint64_t bytes);
/// `1.5M`.
[[nodiscard]] std::string RoughCount(double count);

}  // namespace orrery::cli
