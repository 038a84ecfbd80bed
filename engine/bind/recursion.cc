#include "engine/bind/recursion.h"

#include <array>
#include <utility>

#include "engine/bind/self_references.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// Enough for an integer to become a bigint, a numeric and a floating decimal in turn.
constexpr int kMostTypingPasses = 6;

/// A type for a column of a round that has had `current` and needs `common`. A numeric gets all its
/// digits at once, and floats if its scale grows, since `x * 1.05` would outgrow any.
Type WidenedForRounds(Type current, Type common) {
  if (common.id != TypeId::kNumeric || common.is_floating_decimal()) {
    return common;
  }
  const bool has_widened = current == Type::Numeric(kMaxNumericDigits, current.scale);
  return has_widened && common.scale > current.scale
             ? kFloatingDecimalType
             : Type::Numeric(kMaxNumericDigits, common.scale);
}

/// Makes the round's columns hold what `next` gives. False if they did already.
bool WidenRound(Binding& binding, const BoundQuery& next, Schema& round) {
  bool widened = false;
  for (std::size_t column = 0; column < round.size(); ++column) {
    Type& type = round[column].type;
    const Type common = CommonType(
        ExpressionList{MakeColumn({}, type), next.columns[column].Value(binding)}, "UNION");
    if (common != type) {
      const Type wider = WidenedForRounds(type, common);
      widened |= std::exchange(type, wider) != wider;
    }
  }
  return widened;
}

std::vector<CommonTable*> UnusedTables(const Environment& environment) {
  std::vector<CommonTable*> unused;
  for (CommonTable* table = environment.common_tables; table != nullptr;
       table = table->environment.common_tables) {
    if (!table->used) {
      unused.push_back(table);
    }
  }
  return unused;
}

/// `n + 1` has a wider type than `n`, so the term is bound again until its types hold still.
BoundQuery BindRecursiveTerm(Binding& binding, const Environment& environment,
                             const ast::Query& term, Schema& round) {
  const std::vector<CommonTable*> unused = UnusedTables(environment);
  for (int pass = 0; pass < kMostTypingPasses; ++pass) {
    BoundQuery next = BindQuery(binding, environment, term);
    if (next.columns.size() != round.size()) {
      Reject(term.position, "Each side of UNION needs as many columns: {} and {} differ.",
             round.size(), next.columns.size());
    }
    if (!Locating(term.position, [&] { return WidenRound(binding, next, round); })) {
      return next;
    }
    binding.unused_plans.push_back(std::move(next.plan));
    for (CommonTable* table : unused) {
      table->used = false;
    }
  }
  Reject(term.position,
         "The types of this recursive term change with each round. Cast its columns.");
}

BoundQuery BindRecursiveUnion(Binding& binding, const Environment& around, CommonTable& table) {
  const ast::Query& query = *table.syntax->query;
  const auto& terms = std::get<ast::SetOperation>(query.body);
  WithClause with(query.with, around);
  std::vector<BoundQuery> inputs;
  inputs.push_back(BindQuery(binding, with.environment(), *terms.left));
  table.recursion = binding.relation_count;
  for (const OutputColumn& column : inputs[0].columns) {
    table.round.push_back({column.name, binding.columns[column.id].type});
  }
  inputs.push_back(BindRecursiveTerm(binding, with.environment(), *terms.right, table.round));
  with.CheckUnused(binding);

  std::vector<Type> types;
  types.reserve(table.round.size());
  for (const Field& field : std::exchange(table.round, {})) {
    types.push_back(field.type);
  }
  return CombineInputs(binding, {.all = terms.all, .recursion = Recursion{table.recursion}},
                       std::move(inputs), types, std::array{terms.left.get(), terms.right.get()});
}

}  // namespace

BoundQuery BindRecursiveTable(Binding& binding, CommonTable& table) {
  const Environment environment{table.environment.outer, table.list->last};
  const CommonTable* reader = std::exchange(table.list->being_bound, &table);
  BoundQuery result = CheckSelfReferences(*table.syntax)
                          ? BindRecursiveUnion(binding, environment, table)
                          : BindQuery(binding, environment, *table.syntax->query);
  table.list->being_bound = reader;
  return result;
}

BoundQuery BindLastRound(Binding& binding, const CommonTable& table, const ast::Name& name) {
  if (table.list->being_bound != &table) {
    Refuse(name.position, "Mutual recursion between WITH queries", "Make them one query.");
  }
  if (table.round.empty()) {
    Reject(name.position, "The recursive query \"{}\" cannot read itself here.", name.text);
  }
  BoundQuery result;
  LastRoundNode node{table.recursion};
  for (const Field& field : table.round) {
    node.ids.push_back(binding.columns.Add(field.name, field.type));
    result.columns.push_back({field.name, node.ids.back()});
  }
  result.plan = MakePlan(std::move(node));
  return result;
}

}  // namespace orrery::binder
