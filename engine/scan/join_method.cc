#include "engine/scan/star_query.h"

namespace orrery {

std::string_view JoinMethodName(JoinMethod method) {
  switch (method) {
    case JoinMethod::kOrdinal:
      return "ordinal";
    case JoinMethod::kArray:
      return "array";
    case JoinMethod::kAsOf:
      return "as-of";
    case JoinMethod::kAttached:
      return "attached";
    case JoinMethod::kMerge:
      return "merge";
    case JoinMethod::kLookup:
      break;
  }
  return "lookup";
}

}  // namespace orrery
