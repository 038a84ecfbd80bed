#pragma once

#include <vector>

#include "engine/system/pg_catalog/picture.h"

namespace orrery::pg_catalog {

/// Those that the caller may see. `Picture::ColumnsOf` keeps them.
[[nodiscard]] std::vector<Attribute> ListColumns(const Relation& relation,
                                                 const BindContext& context);

}  // namespace orrery::pg_catalog
