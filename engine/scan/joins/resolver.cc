#include "engine/scan/joins/resolver.h"

#include "engine/scan/joins/as_of_resolver.h"
#include "engine/scan/joins/attached_resolver.h"
#include "engine/scan/joins/key_resolver.h"
#include "engine/scan/joins/ordinal_resolver.h"
#include "engine/scan/rows/star.h"

namespace orrery::scan {

std::unique_ptr<Resolver> MakeResolver(const Star& star, std::size_t table) {
  switch (star.table(table).method) {
    case JoinMethod::kOrdinal:
    case JoinMethod::kArray:
      return std::make_unique<OrdinalResolver>(star, table);
    case JoinMethod::kAsOf:
      return MakeAsOfResolver(star, table);
    case JoinMethod::kAttached:
      return MakeAttachedResolver(star, table);
    default:
      return MakeKeyResolver(star, table);
  }
}

}  // namespace orrery::scan
