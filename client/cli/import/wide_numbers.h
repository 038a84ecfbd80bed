#pragma once

#include <memory>
#include <vector>

#include "client/cli/import/imported_table.h"
#include "client/cli/options.h"

namespace orrery::cli {

/// The columns of the target that cannot hold the numbers of a source without a precision, each
/// with a type that can. Throws: RemediableError, if no type is exact and nobody asked to round.
[[nodiscard]] std::vector<ColumnDescription> OutgrownNumbers(
    const std::shared_ptr<sources::SourceDatabase>& database, const ImportCommand& command,
    const ImportedTable& table);

}  // namespace orrery::cli
