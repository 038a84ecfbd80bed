#pragma once

#include <vector>

#include "proto/types/batch.h"

namespace orrery {

struct StatementTypes {
  std::vector<Type> parameter_types;
  bool returns_rows = false;
  Schema schema;
};

}  // namespace orrery
