#pragma once

#include <cstdint>

#include "proto/types/postgres_oids.h"

// No OID is stored. Each follows from ids that outlast a restart and a rename.

namespace orrery {

/// What lies below is built in, as PostgreSQL's clients assume.
inline constexpr Oid kDatabaseOid = 16'384;
/// From here up to the enums lie the OIDs of what has no id, which are hashes.
inline constexpr Oid kFirstHashedOid = 0x2000'0000;

/// Of a table, a view or a schema, whose ids come from one series.
[[nodiscard]] constexpr Oid RelationOid(std::uint64_t id) {
  constexpr Oid kFirst = kDatabaseOid + 1;
  return kFirst + static_cast<Oid>(id % (kFirstHashedOid - kFirst));
}

}  // namespace orrery
