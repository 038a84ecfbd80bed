#pragma once

#include "storage/catalog/catalog.h"

namespace orrery {

/// Gives the views of format 1 the names of their sources, which that format could not change.
void UpgradeDefinitionsOfFormat1(Catalog& catalog);

}  // namespace orrery
