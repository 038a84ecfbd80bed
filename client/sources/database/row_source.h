#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/sources/database/source_database.h"
#include "client/sources/source.h"
#include "client/sources/source_options.h"

namespace orrery::sources {

using RowStreamOpener = std::function<RowStream(std::optional<std::size_t> row_limit)>;

/// A source that opens a stream for each reading.
[[nodiscard]] std::unique_ptr<Source> MakeRowSource(std::string name,
                                                    std::vector<ResultColumn> columns,
                                                    RowStreamOpener open,
                                                    const SourceOptions& options);

/// The rows of `options.query`, which runs once for each reading.
[[nodiscard]] std::unique_ptr<Source> MakeQuerySource(
    std::string name, const std::shared_ptr<SourceDatabase>& database,
    const SourceOptions& options);

}  // namespace orrery::sources
