#pragma once

#include <memory>

#include "engine/functions/catalog_reader.h"
#include "engine/system/virtual_tables.h"

namespace orrery::pg_catalog {

/// What the functions that read the catalog find in one statement's picture of it.
[[nodiscard]] std::shared_ptr<const CatalogReader> AnswersFrom(
    std::shared_ptr<const SystemState> state);

}  // namespace orrery::pg_catalog
