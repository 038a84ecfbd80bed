#pragma once

#include <string>
#include <vector>

#include "client/sources/database/source_database.h"
#include "client/sources/source.h"
#include "client/sources/values/conventions.h"

namespace orrery::sources {

/// The requested columns of `rows`, which are whole lines in the format of copy_text.h.
[[nodiscard]] Piece DecodeRows(std::string rows, const std::vector<ResultColumn>& columns,
                               Conventions& conventions);

}  // namespace orrery::sources
