#pragma once

#include <string>
#include <string_view>

#include "proto/types/table_description.h"

namespace orrery::cli {

/// In double quotes, unless SQL reads the bare name as that name.
[[nodiscard]] std::string QuoteName(std::string_view name);

/// The CREATE statement of a table or view, without a semicolon.
[[nodiscard]] std::string Definition(const TableDescription& table);
/// The same as lines of a script, with control characters made visible.
[[nodiscard]] std::string PrintableDefinition(const TableDescription& table);

}  // namespace orrery::cli
