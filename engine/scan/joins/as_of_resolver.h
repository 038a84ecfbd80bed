#pragma once

#include "engine/scan/joins/resolver.h"
#include "engine/scan/rows/position_table.h"

namespace orrery::scan {

/// Joins the version in effect. Where facts are sorted by the time, each worker keeps every key's
/// current version and patches it at each change; otherwise it searches the key's versions.
[[nodiscard]] std::unique_ptr<Resolver> MakeAsOfResolver(const Star& star, std::size_t table);

/// Writes the number that `by_row` has for each row's version in `table`, in one step: the worker
/// keeps every key's current number. False if the join is of another kind or must search.
[[nodiscard]] bool TryLookUpVersions(Frame& frame, std::size_t table, const PositionTable& by_row,
                                     std::uint32_t* numbers);

}  // namespace orrery::scan
