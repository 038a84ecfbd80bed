#pragma once

#include <optional>

#include "engine/functions/catalog_reader.h"
#include "engine/system/virtual_tables.h"

namespace orrery::pg_catalog {

/// See `CatalogReader::HasPrivilege`.
[[nodiscard]] std::optional<bool> AnswerOf(const PrivilegeQuestion& question,
                                           const SystemState& state);

/// `database` is a name or a number. Throws: kNotFound for another name.
[[nodiscard]] bool IsTheDatabase(const Value& database);

}  // namespace orrery::pg_catalog
