#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace orrery {

/// As `text.find(part)`, but in linear time whatever the two hold.
[[nodiscard]] std::size_t FindText(std::string_view text, std::string_view part);

/// A flag for each text that holds `part`. Texts that lie end to end, as those of a stored block
/// do, are searched as one. Requires: `part` is not empty.
[[nodiscard]] std::vector<std::uint8_t> FlagTextsWith(std::span<const std::string_view> texts,
                                                      std::string_view part);

}  // namespace orrery
