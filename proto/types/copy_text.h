#pragma once

#include <string>
#include <string_view>

// The text format of PostgreSQL's COPY: a line for each row, tabs between fields, and backslash
// escapes. An import's rows also pass in it, from a connection to the threads that decode them.

namespace orrery {

inline constexpr std::string_view kNullField = "\\N";

void AppendEscaped(std::string_view value, std::string& rows, char delimiter = '\t');

/// The value of a field that is not NULL. It may be a view of `scratch`.
[[nodiscard]] std::string_view Unescaped(std::string_view field, std::string& scratch);

}  // namespace orrery
