#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/sources/source.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

[[nodiscard]] std::vector<std::string> ColumnNamesOf(const TableDescription& table);

/// The positions of the source's columns that `wanted` names, or of all if it is empty.
/// Throws: Error, if one is missing or cannot be read.
[[nodiscard]] std::vector<std::size_t> ChooseColumns(const sources::Source& source,
                                                     const std::vector<std::string>& wanted);

/// Pairs the chosen columns with the table's by name, in the table's order.
/// Throws: Error, unless each has a column of its own.
[[nodiscard]] std::vector<sources::ColumnRequest> MatchColumns(
    const sources::Source& source, const std::vector<std::string>& wanted,
    const TableDescription& table);

}  // namespace orrery::cli
