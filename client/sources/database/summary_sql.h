#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/sources/database/source_database.h"

// Expressions in a source's own SQL, from which summaries of its rows are made. Each gives nothing
// for a source of `Dialect::kOther`.

namespace orrery::sources {

/// A whole number that changes with any value of `columns`, and is never NULL. It can be summed,
/// and compared with what the same source gave before.
/// `values` has an expression for each of the columns.
[[nodiscard]] std::optional<std::string> RowDigestSql(const SourceDatabase& database,
                                                      const std::vector<ResultColumn>& columns,
                                                      const std::vector<std::string>& values);

/// What `floor(extract(epoch FROM column))` gives in Orrery. NULL for infinity or a date of zeros.
/// Requires: a date or a timestamp.
[[nodiscard]] std::optional<std::string> EpochSecondsSql(const SourceDatabase& database,
                                                         const ResultColumn& column);

}  // namespace orrery::sources
