#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "client/sources/database/source_database.h"

namespace orrery::sources {

/// Whether `location` starts like a URL or with `odbc:`. Such text may hold a password.
[[nodiscard]] bool IsDatabaseLocation(std::string_view location);

/// Opens `postgresql://...` or `odbc:...`. Throws: Error.
[[nodiscard]] std::shared_ptr<SourceDatabase> Connect(const std::string& location);

}  // namespace orrery::sources
