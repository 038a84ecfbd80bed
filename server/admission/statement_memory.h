#pragma once

#include <cstddef>
#include <string_view>

namespace orrery {

/// What scanning, parsing and binding `sql` may allocate. libpg_query cannot be given a budget, so
/// this is reserved before it starts. It errs high: words inside literals count as tokens.
[[nodiscard]] std::size_t StatementMemoryBytes(std::string_view sql);

}  // namespace orrery
