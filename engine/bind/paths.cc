#include "engine/bind/paths.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/bind/as_of.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/row_policies.h"
#include "engine/bind/scan_route.h"
#include "engine/bind/view_sources.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

bool IsMadeOf(const ScanNode& scan, const ForeignKey& key, const std::vector<Origin>& columns) {
  return std::ranges::any_of(columns, [&](Origin origin) {
    return origin.scan == &scan && std::ranges::count(key.columns, origin.column) > 0;
  });
}

/// The keys of `input` that the column, or what it is a cast of, is a part of.
std::vector<CarriedKey> KeysOfColumn(const Binding& binding, Plan& input,
                                     const Expression& column) {
  const std::vector<Origin> roots = binding.RootsOf(column);
  KeyTrace trace(binding, [&](const ScanNode& scan, const ForeignKey& key) {
    return IsMadeOf(scan, key, roots);
  });
  std::vector<CarriedKey> keys;
  for (CarriedKey& key : trace.KeysOf(input)) {
    for (Holders& part : key.parts) {
      const Holders copies = trace.equal().AllHolders(part, EqualColumns::Follow::kCasts);
      if (const auto copy = copies.find(column.column); copy != copies.end() && copy->second == 0) {
        part = part.contains(column.column) ? Holders{*copy} : part;
        keys.push_back(std::move(key));
        break;
      }
    }
  }
  return keys;
}

[[noreturn]] void FailOnNoKey(const Binding& binding, const NamedValue& column,
                              const ast::Name& next) {
  for (const Origin root : binding.RootsOf(*column.value)) {
    if (root.scan == nullptr) {
      continue;
    }
    for (const ForeignKey& key : root.scan->table->definition().foreign_keys) {
      const bool is_seen = !binding.is_limited() || binding.context.rights.MayFollowFromView(
                                                        root.scan->table->definition(), key);
      if (key.has_time() && is_seen && IsMadeOf(*root.scan, key, {root})) {
        Reject(next.position,
               "\"{0}\" is not a key with its time here, so nothing says which version of \"{1}\" "
               "\".{2}\" should read. Pass both on unchanged through each GROUP BY, DISTINCT and "
               "set operation, or join {1}_current or {1}_history.",
               column.name, binding.snapshot().table(key.target).definition().name, next.text);
      }
    }
  }
  Reject(next.position,
         "\"{}\" is not a foreign key here, so \".{}\" cannot follow it. Write a JOIN instead.",
         column.name, next.text);
}

/// A key whose table has `next` is the better one, and then a key of this column alone.
const CarriedKey& ChooseKey(const Binding& binding, const std::vector<CarriedKey>& keys,
                            const NamedValue& column, const ast::Name& next) {
  const CarriedKey* best = nullptr;
  int best_score = -1;
  bool tied = false;
  for (const CarriedKey& carried : keys) {
    const TableDefinition& target = binding.snapshot().table(carried.key->target).definition();
    const bool has_next = FindKnownColumn(binding, target, next.text).has_value();
    const int score = (has_next ? 2 : 0) + (carried.parts.size() == 1 ? 1 : 0);
    if (score >= best_score) {
      tied = score == best_score && (has_next || next.text == "*");
      best = &carried;
      best_score = score;
    }
  }
  if (best == nullptr) {
    FailOnNoKey(binding, column, next);
  }
  if (tied) {
    Reject(next.position,
           "\"{}.{}\" is ambiguous: the column is in two foreign keys that could apply. Start from "
           "another column of the key, or write a JOIN.",
           column.name, next.text);
  }
  return *best;
}

ScanNode& JoinTarget(Binding& binding, PlanPtr& input, const std::string& alias,
                     const CarriedKey& key, std::size_t position) {
  binding.CountRelation(position);
  PlanPtr target = MakeScan(binding, binding.snapshot().table(key.key->target), alias);
  auto& scan = std::get<ScanNode>(target->node);
  if (binding.is_limited()) {
    HideRows(binding, target);
  }
  ExpressionList conditions = MatchKey(binding, *input, key.parts, scan);
  if (key.key->has_time()) {
    conditions.push_back(ReadVersionAt(binding, *ScanRoute::Find(*target, scan),
                                       ExposeTime(binding, input, key, position)));
  }
  AddJoin(input, JoinKind::kLeft, std::move(target), std::move(conditions));
  binding.paths.emplace_back(key.use(), &scan);
  return scan;
}

}  // namespace

Range FollowForeignKey(Binding& binding, const Scope& scope, const NamedValue& column,
                       const ast::Name& next) {
  if (column.value->kind != ExpressionKind::kColumn) {
    FailOnNoKey(binding, column, next);
  }
  PlanPtr* input = scope.InputOf(column.value->column);
  if (input == nullptr) {
    Refuse(next.position, "A dotted path in this place");
  }
  const std::vector<CarriedKey> keys = KeysOfColumn(binding, **input, *column.value);
  const CarriedKey& key = ChooseKey(binding, keys, column, next);
  const KeyUse use = key.use();
  for (const auto& [earlier_use, scan] : binding.paths) {
    // A view or a policy may have reached more rows than the caller may, and it fewer than they.
    const bool needs_policies =
        binding.is_limited() && binding.context.rights.IsBoundByPolicies(scan->table->definition());
    if (earlier_use != use || needs_policies != binding.policed_scans.contains(scan)) {
      continue;
    }
    if (const std::optional<ScanRoute> route = ScanRoute::Find(**input, *scan)) {
      Range range = RangeOfScan(binding, *scan);
      for (NamedValue& known : range.columns) {
        known.value = route->Expose(binding, binding.OriginOf(*known.value)->column);
      }
      return range;
    }
  }
  return RangeOfScan(binding, JoinTarget(binding, *input, column.name, key, next.position));
}

ExpressionList MatchKey(Binding& binding, Plan& plan, std::span<const Holders> parts,
                        ScanNode& target) {
  ExpressionList conditions;
  for (const std::size_t column : target.table->definition().primary_key) {
    const ExpressionPtr key = binding.Read(ScannedColumn(binding, target, column));
    ExpressionPtr value = CarryUp(binding, plan, Nearest(parts[conditions.size()]));
    NoteDependency(binding, *value);
    if (value->type.id != key->type.id && !(value->type.is_number() && key->type.is_number())) {
      value = MakeCast(std::move(value), key->type, binding.expressions);
    }
    conditions.push_back(
        MakeCompare(CompareOp::kEqual, std::move(value), key, binding.expressions));
  }
  return conditions;
}

Range RangeOfScan(Binding& binding, ScanNode& scan) {
  const TableDefinition& table = scan.table->definition();
  Range range{table.name};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (const std::string* name = KnownName(binding, table, column)) {
      range.columns.push_back({*name, binding.Read(scan.columns[column].id)});
    }
  }
  return range;
}

}  // namespace orrery::binder
