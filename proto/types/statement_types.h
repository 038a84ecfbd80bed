#pragma once

#include <vector>

#include "proto/types/batch.h"
#include "proto/types/column_source.h"

namespace orrery {

struct StatementTypes {
  std::vector<Type> parameter_types;
  bool returns_rows = false;
  Schema schema;
  ColumnSources sources;
};

}  // namespace orrery
