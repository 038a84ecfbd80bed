#pragma once

#include "engine/scan/joins/resolver.h"

namespace orrery::scan {

/// Joins the version in effect. Where facts are sorted by the time, each worker keeps every key's
/// current version and patches it at each change; otherwise it searches the key's versions.
[[nodiscard]] std::unique_ptr<Resolver> MakeAsOfResolver(const Star& star, std::size_t table);

}  // namespace orrery::scan
