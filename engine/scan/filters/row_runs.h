#pragma once

#include "engine/scan/rows/extent.h"

namespace orrery::scan {

/// Drops the pieces that no row passes of a filter that sees only which run of rows they lie in, as
/// that of TABLESAMPLE SYSTEM does.
void DropUnsampledPieces(Extent& extent);

}  // namespace orrery::scan
