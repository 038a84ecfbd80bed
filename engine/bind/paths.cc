#include "engine/bind/paths.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "engine/bind/as_of.h"
#include "engine/bind/scan_route.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

/// A key whose table has `next` is the better one, and then a key of this column alone.
const ForeignKey& ChooseKey(const Binding& binding, const NamedValue& column,
                            const ast::Name& next) {
  const ForeignKey* best = nullptr;
  int best_score = -1;
  bool tied = false;
  if (const Origin* origin = binding.OriginOf(*column.value)) {
    for (const ForeignKey& key : origin->scan->table->definition().foreign_keys) {
      if (std::ranges::count(key.columns, origin->column) == 0) {
        continue;
      }
      const bool has_next =
          binding.snapshot().table(key.target).definition().FindColumn(next.text).has_value();
      const int score = (has_next ? 2 : 0) + (key.columns.size() == 1 ? 1 : 0);
      if (score >= best_score) {
        tied = score == best_score && (has_next || next.text == "*");
        best = &key;
        best_score = score;
      }
    }
  }
  if (best == nullptr) {
    Reject(next.position,
           "\"{}\" is not a foreign key here, so \".{}\" cannot follow it. Write a JOIN instead.",
           column.name, next.text);
  }
  if (tied) {
    Reject(next.position,
           "\"{}.{}\" is ambiguous: the column is in two foreign keys that could apply. Start from "
           "another column of the key, or write a JOIN.",
           column.name, next.text);
  }
  return *best;
}

ScanNode& JoinTarget(Binding& binding, PlanPtr& input, const NamedValue& start, KeyUse use,
                     std::size_t position) {
  const ForeignKey& key = *use.key;
  const std::optional<ScanRoute> route = ScanRoute::Find(*input, *use.scan);
  if (!route && (key.columns.size() > 1 || key.time_column)) {
    Reject(position,
           "The foreign key of \"{}\" needs other columns of its row, and a subquery with GROUP "
           "BY, DISTINCT, LIMIT or a window function lies in between. Follow the path inside that "
           "subquery.",
           start.name);
  }
  const auto source = [&](std::size_t column) {
    binding.dependencies.columns.emplace(use.scan->table->definition().id, column);
    return route ? route->Expose(binding, column) : start.value;
  };

  binding.CountRelation(position);
  const Table& table = binding.snapshot().table(key.target);
  PlanPtr target = MakeScan(binding, table, start.name);
  auto& scan = std::get<ScanNode>(target->node);
  ExpressionList conditions;
  for (std::size_t part = 0; part < key.columns.size(); ++part) {
    const ColumnId id = ScannedColumn(binding, scan, table.definition().primary_key[part]);
    conditions.push_back(MakeCompare(CompareOp::kEqual, source(key.columns[part]), binding.Read(id),
                                     binding.expressions));
  }
  if (key.time_column) {
    conditions.push_back(
        ReadVersionAt(binding, *ScanRoute::Find(*target, scan), source(*key.time_column)));
  }
  AddJoin(input, JoinKind::kLeft, std::move(target), std::move(conditions));
  binding.paths.emplace_back(use, &scan);
  return scan;
}

std::uint32_t LastKnownColumn(const ViewDefinition* view, TableId table) {
  if (view != nullptr) {
    for (const auto& [id, last] : view->last_columns) {
      if (id == table) {
        return last;
      }
    }
  }
  return std::numeric_limits<std::uint32_t>::max();
}

}  // namespace

Range FollowForeignKey(Binding& binding, const Scope& scope, const NamedValue& column,
                       const ast::Name& next) {
  const ForeignKey& key = ChooseKey(binding, column, next);
  const KeyUse use{binding.OriginOf(*column.value)->scan, &key};
  PlanPtr* input = scope.InputOf(column.value->column);
  if (input == nullptr) {
    Refuse(next.position, "A dotted path in this place");
  }
  for (const auto& [earlier_use, scan] : binding.paths) {
    if (earlier_use != use) {
      continue;
    }
    if (const std::optional<ScanRoute> route = ScanRoute::Find(**input, *scan)) {
      Range range = RangeOfScan(binding, *scan);
      for (std::size_t index = 0; index < range.columns.size(); ++index) {
        range.columns[index].value = route->Expose(binding, index);
      }
      return range;
    }
  }
  return RangeOfScan(binding, JoinTarget(binding, *input, column, use, next.position));
}

Range RangeOfScan(Binding& binding, ScanNode& scan) {
  const TableDefinition& table = scan.table->definition();
  const std::uint32_t last_id = LastKnownColumn(binding.view, table.id);
  Range range{table.name};
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (!table.columns[column].hidden && table.columns[column].id <= last_id) {
      range.columns.push_back({table.columns[column].name, binding.Read(scan.columns[column].id)});
    }
  }
  return range;
}

}  // namespace orrery::binder
