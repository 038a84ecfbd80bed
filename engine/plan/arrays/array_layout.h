#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan/plan_tree.h"
#include "engine/scan/arrays/array_table.h"

// Where the rows of a subquery lie in arrays, and what those hold.

namespace orrery::planning {

using SpacePtr = std::shared_ptr<const KeySpace>;

/// Fewer rows are hashed in less time than the arrays take to fold.
inline constexpr std::uint64_t kMinHostRows = 4096;
/// An array this small is always worth making. A larger one must be filled and read well enough.
inline constexpr double kFewCells = 16'384;

/// Has a code for each value of the column. Null if there is no such space.
[[nodiscard]] SpacePtr PlacesFor(const Table& table, std::size_t column);

/// The key and then the values. None if one of those is a text without codes.
[[nodiscard]] std::optional<std::vector<ArrayTable::Source>> ArraySources(
    const Plan& rows, ColumnId key, const Layout& values, const ColumnRegistry& columns);

/// Whether arrays of so many cells leave enough memory, since they cannot spill.
[[nodiscard]] bool ArraysFit(std::span<const ArrayTable::Source> sources, double cells,
                             const TaskContext& task);

}  // namespace orrery::planning
