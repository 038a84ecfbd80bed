#pragma once

#include <string_view>
#include <vector>

#include "client/cli/terminal/line_editor.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

/// The tables, columns, keywords or commands that could stand at the cursor, which lies between
/// `before` and `after`. After a dot come the columns of a table, an alias or a foreign key, or the
/// tables of a schema.
[[nodiscard]] Completions Complete(std::string_view before, std::string_view after,
                                   const std::vector<TableDescription>& tables);

}  // namespace orrery::cli
