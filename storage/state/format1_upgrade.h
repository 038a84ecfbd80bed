#pragma once

#include "storage/catalog/catalog.h"

namespace orrery {

/// Names the keys, and tells the views the names of their sources, which format 1 could not change.
void UpgradeDefinitionsOfFormat1(Catalog& catalog);

}  // namespace orrery
