#pragma once

#include "client/cli/import/imported_table.h"

namespace orrery::cli {

/// Forgets a remembered watermark that the source has dropped or changed beyond use, if that loses
/// no rows. Throws: Error, if the table's watermark could miss or repeat rows.
void CheckWatermark(const ImportCommand& command, ImportedTable& table);

}  // namespace orrery::cli
