#pragma once

#include <string>
#include <string_view>

namespace orrery::wire {

/// A copy for a message, whose strings must be UTF-8. Throws: kInvalidArgument, naming `what`.
[[nodiscard]] std::string Utf8(std::string_view text, std::string_view what);

}  // namespace orrery::wire
