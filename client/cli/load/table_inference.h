#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/load/loader.h"
#include "client/cli/options.h"
#include "proto/types/table_description.h"

namespace orrery::cli {

/// Throws: kNotFound.
using TableFinder = std::function<TableDescription(const std::string&)>;

/// A table that holds every row of the sources, shaped as `load` asks. It reads untyped sources
/// to their end. Without a key or a sort key, it proposes a sort key.
[[nodiscard]] TableDescription InferTable(const TableLoad& load, const QualifiedName& place,
                                          const std::vector<SourceOpener>& openers,
                                          const sources::ValueOptions& options,
                                          const TableFinder& find_table);

}  // namespace orrery::cli
