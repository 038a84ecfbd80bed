#pragma once

#include <cstdint>
#include <string>

#include "engine/api/result.h"
#include "server/postgres/statement.h"

namespace orrery::postgres {

/// For CommandComplete, in PostgreSQL's words: `INSERT 0 2`, `SELECT 5`, `CREATE TABLE`.
[[nodiscard]] std::string CommandTag(const Statement& statement, const Result& result,
                                     std::uint64_t rows_sent);

}  // namespace orrery::postgres
