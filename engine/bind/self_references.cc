#include "engine/bind/self_references.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

/// Each visit takes `barred`: what keeps the query from reading itself there, or nothing.
class SelfReferences {
 public:
  struct Found {
    std::size_t position;
    std::string_view barred;
  };

  explicit SelfReferences(std::string_view name) : name_(name) {}

  [[nodiscard]] const std::vector<Found>& found() const { return found_; }

  /// False if the clause gives the name another meaning for the rest of its query.
  bool Visit(const ast::With& with, std::string_view barred) {
    const auto hides = [&](const ast::CommonTable& table) {
      return SameName(table.alias.name.text, name_);
    };
    if (with.recursive && std::ranges::any_of(with.tables, hides)) {
      return false;
    }
    return std::ranges::all_of(with.tables, [&](const ast::CommonTable& table) {
      Visit(*table.query, barred);
      return !hides(table);
    });
  }

  void Visit(const ast::Query& query, std::string_view barred) {
    if (!Visit(query.with, barred)) {
      return;
    }
    if (const auto* select = std::get_if<ast::Select>(&query.body)) {
      Visit(*select, query.order, barred);
    } else if (const auto* operation = std::get_if<ast::SetOperation>(&query.body)) {
      Visit(*operation, barred);
    } else {
      for (const std::vector<ast::Expr>& row : std::get<ast::Values>(query.body).rows) {
        Visit(row);
      }
    }
  }

 private:
  static std::string_view Within(std::string_view barred, bool bars, std::string_view place) {
    return barred.empty() && bars ? place : barred;
  }

  void Visit(const ast::SetOperation& operation, std::string_view barred) {
    using Kind = ast::SetOperation::Kind;
    const std::string_view place = operation.kind == Kind::kExcept ? "EXCEPT" : "INTERSECT ALL";
    const bool counts = operation.all && operation.kind != Kind::kUnion;
    Visit(*operation.left, Within(barred, counts, place));
    Visit(*operation.right, Within(barred, counts || operation.kind == Kind::kExcept, place));
  }

  void Visit(const ast::Select& select, std::span<const ast::OrderItem> order,
             std::string_view barred) {
    bool aggregates = select.having && Visit(*select.having);
    for (const ast::SelectItem& item : select.items) {
      aggregates |= Visit(item.value);
    }
    aggregates |= Visit(order);
    aggregates |= Visit(select.distinct_on);
    Visit(select.group_by);
    if (select.where) {
      Visit(*select.where);
    }
    for (const ast::NamedWindow& named : select.windows) {
      Visit(named.window);
    }
    for (const ast::FromItem& item : select.from) {
      Visit(item, barred, aggregates);
    }
  }

  void Visit(const ast::FromItem& item, std::string_view barred, bool aggregates) {
    using Kind = ast::Join::Kind;
    if (const auto* table = std::get_if<ast::TableName>(&item.source)) {
      if (table->schema.empty() && SameName(table->name.text, name_)) {
        found_.push_back({item.position, Within(barred, aggregates, "a SELECT with aggregates")});
      }
    } else if (const auto* derived = std::get_if<ast::DerivedTable>(&item.source)) {
      Visit(*derived->query, barred);
    } else if (const auto* join = std::get_if<ast::Join>(&item.source)) {
      constexpr std::string_view kPlace = "the side of an outer join that may be NULL";
      const bool is_full = join->kind == Kind::kFull;
      Visit(*join->left, Within(barred, is_full || join->kind == Kind::kRight, kPlace), aggregates);
      Visit(*join->right, Within(barred, is_full || join->kind == Kind::kLeft, kPlace), aggregates);
      if (join->condition) {
        Visit(*join->condition);
      }
    } else {
      for (const ast::TableCall& call : std::get<ast::TableFunction>(item.source).calls) {
        Visit(call.call);
      }
    }
  }

  // These give whether there is an aggregate, outside any subquery.

  bool Visit(const ast::Expr& expression) {
    if (expression.query) {
      Visit(*expression.query, "a subquery of an expression");
    }
    bool aggregates = Visit(expression.arguments);
    const ast::CallClauses* clauses = expression.clauses.get();
    if (clauses != nullptr) {
      Visit(clauses->order);
      aggregates |= clauses->filter && Visit(*clauses->filter);
      if (clauses->over) {
        return Visit(*clauses->over) || aggregates;
      }
    }
    return aggregates ||
           (expression.kind == ast::ExprKind::kCall && IsAggregateFunction(expression.text));
  }

  bool Visit(std::span<const ast::Expr> expressions) {
    return std::ranges::count_if(expressions, [&](const ast::Expr& one) { return Visit(one); }) > 0;
  }

  bool Visit(std::span<const ast::OrderItem> order) {
    return std::ranges::count_if(order, [&](const auto& key) { return Visit(key.value); }) > 0;
  }

  bool Visit(const ast::Window& window) {
    const bool aggregates = Visit(window.partition);
    return Visit(window.order) || aggregates;
  }

  std::string_view name_;
  std::vector<Found> found_;
};

}  // namespace

bool CheckSelfReferences(const ast::CommonTable& table) {
  const ast::Query& query = *table.query;
  const ast::Name& name = table.alias.name;
  const auto* terms = std::get_if<ast::SetOperation>(&query.body);
  const bool is_union = terms != nullptr && terms->kind == ast::SetOperation::Kind::kUnion;
  SelfReferences references(name.text);
  if (!is_union) {
    references.Visit(query, "");
  } else if (references.Visit(query.with, "a WITH clause that both of its terms see")) {
    references.Visit(*terms->left, "its first term");
    references.Visit(*terms->right, "");
  }
  const std::vector<SelfReferences::Found>& found = references.found();
  if (found.empty()) {
    return false;
  }
  if (!is_union) {
    Reject(name.position,
           "The recursive query \"{}\" must be a first term, UNION or UNION ALL, and a term that "
           "reads it.",
           name.text);
  }
  for (const auto& [position, barred] : found) {
    if (!barred.empty()) {
      Reject(position, "The recursive query \"{}\" cannot read itself in {}.", name.text, barred);
    }
  }
  if (found.size() > 1) {
    Reject(found[1].position, "The recursive query \"{}\" can read itself only once.", name.text);
  }
  if (!query.order.empty() || query.limit || query.offset) {
    Refuse(name.position, "ORDER BY, LIMIT or OFFSET on a whole recursive query",
           "Put it on the query that reads it.");
  }
  return true;
}

}  // namespace orrery::binder
