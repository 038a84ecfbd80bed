#pragma once

#include <optional>
#include <vector>

#include "engine/plan/rollups/star_question.h"

// A part is an aggregate whose results for some groups merge into its result for their union.

namespace orrery::planning {

/// Adds to the question's parts, and to its results or kept aggregates. False if it has no parts.
[[nodiscard]] bool AddParts(const NamedAggregate& whole, StarQuestion& question,
                            ColumnRegistry& columns);

/// Whether each text that the expression takes the code of has one, among those facts.
[[nodiscard]] bool FindsCodes(const Expression& expression, const StarQuestion& question,
                              const Table& facts);

/// Merges `values`, which `part` gave. It has the same type.
[[nodiscard]] Aggregate MergeOf(const Aggregate& part, ExpressionPtr values);

[[nodiscard]] Aggregate CountOfRows();

/// The CASE that is the part's one argument, or null. The rows of a group whose keys decide its
/// conditions all take one branch.
[[nodiscard]] const Expression* CaseArgumentOf(const Aggregate& part);
[[nodiscard]] inline bool IsResultOfCase(const Expression& choice, std::size_t argument) {
  return argument % 2 == 1 || argument + 1 == choice.arguments.size();
}
/// The part over that branch alone. None if the branch adds nothing, as NULL does and 0 in a sum.
[[nodiscard]] std::optional<Aggregate> PartOfBranch(const Aggregate& part,
                                                    const ExpressionPtr& branch);

}  // namespace orrery::planning
