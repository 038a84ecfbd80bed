#pragma once

#include <vector>

#include "storage/segment/write_context.h"
#include "storage/state/database_state.h"
#include "storage/write/table_alteration.h"

namespace orrery {

/// `state` under `catalog`, in which `Catalog::AlterTable` has changed `table`. Files are kept
/// wherever they still read right. Other rows are loaded anew, and so sorted, coded and checked.
///
/// Throws: kConstraint for a NULL, a repeated key or a missing parent, and what a conversion does.
[[nodiscard]] DatabaseState AlterRows(const DatabaseState& state, const Catalog& catalog,
                                      TableId table,
                                      const std::vector<ColumnConversion>& conversions,
                                      const WriteContext& context);

}  // namespace orrery
