#pragma once

#include <cstddef>

// docs/sql.md states these. They bound the stack and the time that one statement can take to parse
// and bind.

namespace orrery {

inline constexpr std::size_t kMaxSqlBytes = std::size_t{8} << 20;
inline constexpr std::size_t kMaxStatementTokens = 1'000'000;
inline constexpr std::size_t kMaxNameBytes = 255;
inline constexpr std::size_t kMaxCommentBytes = std::size_t{64} << 10;
inline constexpr std::size_t kMaxParameters = 65'535;
/// Of parentheses, chained operators, joins and set operations together.
inline constexpr std::size_t kMaxNesting = 1'000;
inline constexpr std::size_t kMaxUnnamedSubqueries = 100;
/// Of a table, and of a SELECT list.
inline constexpr std::size_t kMaxColumns = 1'600;
/// Of a table, with its indexes.
inline constexpr std::size_t kMaxConstraints = 1'000;
inline constexpr std::size_t kMaxIndexColumns = 32;
inline constexpr std::size_t kMaxMergeClauses = 100;
inline constexpr std::size_t kMaxGroupingSets = 4'096;
/// Of one SELECT, and likewise its window calls.
inline constexpr std::size_t kMaxAggregates = 4'096;

/// These count views and WITH queries each time that they are read.
inline constexpr std::size_t kMaxQueryNesting = 100;
inline constexpr std::size_t kMaxRelations = 2'000;
inline constexpr std::size_t kMaxTerms = 2'000'000;

}  // namespace orrery
