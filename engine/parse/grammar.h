#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <variant>

struct PgQuery__Node;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace orrery::parser {

/// PostgreSQL's tree for one statement.
using GrammarTree = std::shared_ptr<const PgQuery__Node>;

struct GrammarError {
  std::string message;
  /// Its byte in the text.
  std::size_t offset = 0;
};

/// Reads one statement. The trees of recent short ones are kept, since getting one out of
/// libpg_query takes an eighth of a small query's time.
///
/// Thread safety: safe.
[[nodiscard]] std::variant<GrammarTree, GrammarError> ApplyGrammar(const std::string& statement);

}  // namespace orrery::parser
