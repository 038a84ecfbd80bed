#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <string>

namespace orrery {

class CatalogReader;
class ObjectNames;

/// What one statement's expressions may know of the request. They copy what they need of it.
struct ExpressionContext {
  absl::TimeZone zone = absl::UTCTimeZone();
  std::int64_t now_micros = 0;  ///< The statement's start, since 1970 in UTC.
  std::string user = "orrery";
  /// Both are null where the catalog cannot be read.
  std::shared_ptr<const ObjectNames> object_names;
  std::shared_ptr<const CatalogReader> catalog;
};

}  // namespace orrery
