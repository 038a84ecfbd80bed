#include "engine/bind/conflict_keys.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "engine/bind/privileges.h"
#include "engine/expression/analysis.h"
#include "engine/parse/fail_at.h"
#include "engine/parse/names.h"

namespace orrery::binder {
namespace {

ExpressionPtr ColumnAt(const TableDefinition& table, std::size_t column) {
  return MakeColumn(ColumnId{static_cast<std::uint32_t>(column)}, table.columns[column].type);
}

bool HasAllOf(const ExpressionList& list, const ExpressionList& wanted) {
  return std::ranges::all_of(wanted, [&](const ExpressionPtr& one) {
    return std::ranges::any_of(
        list, [&](const ExpressionPtr& other) { return SameExpression(*one, *other); });
  });
}

/// Nothing if the clause lists no key.
std::optional<BoundConstraint> ListedKey(const Binding& binding, const TableDefinition& table,
                                         const std::string& alias, const ast::OnConflict& syntax) {
  if (syntax.key.empty()) {
    return std::nullopt;
  }
  std::vector<const ast::Expr*> parts;
  parts.reserve(syntax.key.size());
  for (const ast::Expr& part : syntax.key) {
    parts.push_back(&part);
  }
  return BindFormulas({.name = alias, .columns = AsSeenBy(binding.context.rights, table).columns},
                      parts, syntax.key_condition ? &*syntax.key_condition : nullptr,
                      binding.context);
}

bool Describes(const BoundConstraint& listed, const BoundConstraint& key) {
  return HasAllOf(listed.key, key.key) && HasAllOf(key.key, listed.key) &&
         HasAllOf(Conjuncts(listed.condition), Conjuncts(key.condition));
}

}  // namespace

std::vector<ConflictKey> ConflictKeys(const Binding& binding, const TableDefinition& table,
                                      const std::string& alias, const ast::OnConflict& syntax,
                                      bool is_dated) {
  const std::optional<BoundConstraint> listed = ListedKey(binding, table, alias, syntax);
  const bool means_all = !listed && !syntax.constraint;
  if (means_all && !syntax.assignments.empty()) {
    Reject(syntax.position,
           "DO UPDATE needs the primary key or a unique one: ON CONFLICT (column, ...).");
  }
  const auto is_meant = [&](const std::string& name, const BoundConstraint& key) {
    return means_all ||
           (listed ? Describes(*listed, key) : SameName(syntax.constraint->text, name));
  };

  std::vector<ConflictKey> keys;
  if (!table.primary_key.empty()) {
    BoundConstraint undated;
    for (const std::size_t column : table.primary_key) {
      undated.key.push_back(ColumnAt(table, column));
    }
    BoundConstraint dated = undated;
    if (table.time_key) {
      dated.key.push_back(ColumnAt(table, *table.time_key));
    }
    const std::string& name = table.primary_key_name;
    if ((is_meant(name, undated) || is_meant(name, dated)) &&
        (means_all || binding.context.rights.MaySeeAll(table, table.primary_key))) {
      keys.push_back({.formulas = is_dated ? dated : undated, .is_primary = true});
    }
  }
  for (const TableConstraint& unique : table.constraints) {
    if (!unique.is_unique() || (is_dated && (means_all || !keys.empty()))) {
      continue;
    }
    ConflictKey key{BindConstraint(table, unique, binding.context), unique.nulls_are_equal};
    if (!is_meant(unique.name, key.formulas) ||
        !(means_all || binding.context.rights.MaySee(table, unique))) {
      continue;
    }
    if (is_dated) {
      Refuse(syntax.position, "ON CONFLICT on a unique key, for rows that bring their time key,",
             "Leave out the time key, or name the primary key.");
    }
    keys.push_back(std::move(key));
  }
  if (keys.empty() && listed) {
    Reject(syntax.key[0].position,
           "These columns are not the primary key of \"{}\", nor one of its unique keys.",
           table.name);
  }
  if (keys.empty() && syntax.constraint) {
    FailAt(syntax.constraint->position, ErrorCode::kNotFound,
           R"(Table "{}" has no primary or unique key "{}".)", table.name, syntax.constraint->text);
  }
  std::ranges::sort(keys, {}, [](const ConflictKey& key) {
    return std::tuple(!key.is_primary, key.formulas.condition != nullptr, !key.nulls_are_equal);
  });
  return keys;
}

}  // namespace orrery::binder
