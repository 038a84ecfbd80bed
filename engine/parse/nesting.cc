#include "engine/parse/nesting.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "engine/parse/fail_at.h"
#include "engine/parse/sql_limits.h"

namespace orrery::parser {
namespace {

/// What one pair of brackets, or one CASE, has held so far. Its items lie side by side in the tree.
struct Group {
  bool is_case = false;
  /// Joins and set operations, each of which puts all that came before one level down.
  std::size_t chain = 0;
  std::size_t deepest_item = 0;
  /// Of the current item.
  std::size_t operators = 0;
  std::size_t deepest_group = 0;
  bool in_between = false;

  [[nodiscard]] std::size_t depth() const {
    return 1 + chain + std::max(deepest_item, operators + deepest_group);
  }

  void EndItem() {
    deepest_item = std::max(deepest_item, operators + deepest_group);
    operators = 0;
    deepest_group = 0;
  }

  void Add(const Token& token) {
    if (token.Is("and") && std::exchange(in_between, false)) {
      return;
    }
    if (token.Is("join") || token.Is("union") || token.Is("intersect") || token.Is("except")) {
      ++chain;
      EndItem();
    } else if (token.Is(",") || token.Is("and") || token.Is("or") || token.Is("when") ||
               token.Is("then")) {
      EndItem();
    } else if (!token.Is(".")) {
      in_between = in_between || token.Is("between");
      ++operators;
    }
  }
};

}  // namespace

void CheckNesting(std::span<const Token> tokens) {
  std::vector<Group> open(1);
  const auto close = [&] {
    const std::size_t depth = open.back().depth();
    open.pop_back();
    open.back().deepest_group = std::max(open.back().deepest_group, depth);
  };
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::kIdentifier || token.kind == TokenKind::kLiteral ||
        token.kind == TokenKind::kParameter) {
      continue;
    }
    if (token.Is("(") || token.Is("[") || token.Is("case")) {
      open.push_back({.is_case = token.Is("case")});
    } else if (token.Is("end") && open.back().is_case) {
      close();
    } else if (token.Is(")") || token.Is("]")) {
      // CASE may also be a column's label, which no END closes.
      while (open.back().is_case) {
        close();
      }
      if (open.size() > 1) {
        close();
      }
    } else {
      open.back().Add(token);
    }
    if (open.size() + open.back().depth() > kMaxNesting) {
      Reject(token.position,
             "The statement nests more than {} levels deep, counting parentheses, chained "
             "operators, joins and set operations. Split it up.",
             kMaxNesting);
    }
  }
}

}  // namespace orrery::parser
