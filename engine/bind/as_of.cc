#include "engine/bind/as_of.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/bind/bind_foreign_key.h"
#include "engine/bind/paths.h"
#include "engine/bind/plan_walk.h"
#include "engine/bind/row_policies.h"
#include "engine/parse/fail_at.h"

namespace orrery::binder {
namespace {

using Follow = EqualColumns::Follow;

ExpressionPtr IsLatestVersion(const Binding& binding, const ExpressionPtr& valid_to) {
  return MakeCompare(CompareOp::kEqual, valid_to,
                     MakeConstant(Value::Of(valid_to->type, kTimeInfinity)), binding.expressions);
}

/// The fewest equalities that lead from one value to the other, summed over their parts.
std::optional<std::size_t> Distance(const std::vector<Holders>& left,
                                    const std::vector<Holders>& right) {
  std::size_t total = 0;
  for (std::size_t part = 0; part < left.size(); ++part) {
    std::optional<std::size_t> least;
    for (const auto& [id, distance] : left[part]) {
      if (const auto found = right[part].find(id); found != right[part].end()) {
        least = std::min(least.value_or(distance + found->second), distance + found->second);
      }
    }
    if (!least) {
      return std::nullopt;
    }
    total += *least;
  }
  return total;
}

std::vector<Holders> AllHolders(const EqualColumns& equal, std::vector<Holders> parts,
                                Follow follow) {
  for (Holders& part : parts) {
    part = equal.AllHolders(std::move(part), follow);
  }
  return parts;
}

class AsOfFinder {
 public:
  AsOfFinder(Binding& binding, const Scope& scope, const std::vector<ColumnEquality>& equalities,
             std::size_t position)
      : binding_(binding),
        scope_(scope),
        position_(position),
        trace_(binding, [](const ScanNode&, const ForeignKey& key) { return key.has_time(); }) {
    for (const Scope* level = &scope; level != nullptr; level = level->environment.outer) {
      for (PlanPtr* input : level->inputs) {
        for (CarriedKey& key : trace_.KeysOf(**input)) {
          facts_.push_back({input, std::move(key)});
        }
      }
    }
    with_condition_ = trace_.equal();
    for (const ColumnEquality& equality : equalities) {
      with_condition_.AddEquality(equality);
      compared_.insert({equality.left, equality.right});
    }
  }

  std::vector<AsOfJoin> Find() {
    std::vector<AsOfJoin> joins;
    for (auto& [scan, applied] : binding_.versioned_scans) {
      const std::vector<const Facts*> nearest = NearestFacts(*scan, applied);
      for (std::size_t input = 0; input < scope_.inputs.size() && !nearest.empty(); ++input) {
        if (const std::optional<ScanRoute> route = ScanRoute::Find(**scope_.inputs[input], *scan)) {
          const KeyUse use = nearest.front()->key.use();
          if (applied || nearest.size() > 1) {
            FailOnTwoTimes(*scan, applied.value_or(use), nearest.back()->key.use());
          }
          applied = use;
          joins.push_back(MakeJoin(input, *route, *nearest.front()));
        }
      }
    }
    return joins;
  }

 private:
  struct Facts {
    PlanPtr* input = nullptr;
    CarriedKey key;
  };

  /// Those whose keys the condition brings nearest to the dimension's. Once one key has chosen the
  /// version, only another that is compared directly counts.
  std::vector<const Facts*> NearestFacts(const ScanNode& dimension,
                                         const std::optional<KeyUse>& applied) {
    const TableDefinition& table = dimension.table->definition();
    std::vector<Holders> key;
    for (const std::size_t column : table.primary_key) {
      key.push_back({{dimension.columns[column].id, 0}});
    }
    const std::vector<Holders> before = AllHolders(trace_.equal(), key, Follow::kOrNulls);
    if (std::ranges::none_of(before, [&](const Holders& part) {
          return std::ranges::any_of(compared_, [&](ColumnId id) { return part.contains(id); });
        })) {
      return {};
    }
    const std::vector<Holders> after = AllHolders(with_condition_, before, Follow::kCasts);
    std::vector<const Facts*> nearest;
    std::optional<std::size_t> least = applied ? std::optional(key.size()) : std::nullopt;
    for (const Facts& facts : facts_) {
      if (facts.key.key->target != table.id || facts.key.scan == &dimension ||
          facts.key.use() == applied) {
        continue;
      }
      const std::vector<Holders> parts =
          AllHolders(trace_.equal(), facts.key.parts, Follow::kOrNulls);
      const std::optional<std::size_t> distance = Distance(after, parts);
      if (!distance || distance == Distance(before, parts) || (least && distance > least)) {
        continue;
      }
      if (std::exchange(least, distance) != distance) {
        nearest.clear();
      }
      nearest.push_back(&facts);
    }
    return nearest;
  }

  AsOfJoin MakeJoin(std::size_t input, const ScanRoute& dimension, const Facts& facts) {
    AsOfJoin join{input, scope_.inputs[input] == facts.input};
    join.time = ExposeTime(binding_, *facts.input, facts.key, position_);
    join.condition = ReadVersionAt(binding_, dimension, join.time);
    for (const std::size_t column : dimension.scan().table->definition().primary_key) {
      join.dimension_key.push_back(dimension.Expose(binding_, column));
    }
    join.valid_to = dimension.Expose(binding_, ScanColumn::kValidTo);
    join.is_current = ReadVersionAt(binding_, dimension, binding_.NowAs(join.valid_to->type));
    return join;
  }

  [[noreturn]] void FailOnTwoTimes(const ScanNode& dimension, KeyUse first, KeyUse second) const {
    const auto text = [&](KeyUse use) {
      return use.scan->alias + "." +
             TimeColumnName(binding_.snapshot(), use.scan->table->definition(), *use.key);
    };
    Reject(position_,
           "Two time keys could choose the version of \"{0}\": {1} and {2}. Join {0}_history "
           "on valid_from and valid_to, or {0}_current, or join {0} once for each table.",
           dimension.table->definition().name, text(first), text(second));
  }

  Binding& binding_;
  const Scope& scope_;
  std::size_t position_;
  KeyTrace trace_;
  std::vector<Facts> facts_;
  EqualColumns with_condition_;
  std::set<ColumnId> compared_;
};

}  // namespace

ExpressionPtr ExposeTime(Binding& binding, PlanPtr& plan, const CarriedKey& key,
                         std::size_t position) {
  ExpressionPtr time;
  if (!key.time.empty()) {
    time = CarryUp(binding, *plan, Nearest(key.time));
  } else {
    const Table& header = key.header(binding.snapshot());
    PlanPtr rows = MakeScan(binding, header, header.definition().name);
    auto& scan = std::get<ScanNode>(rows->node);
    binding.CountRelation(position);
    if (binding.is_limited()) {
      HideRows(binding, rows);
    }
    ExpressionList conditions = MatchKey(binding, *plan, key.header_parts, scan);
    AddJoin(plan, JoinKind::kLeft, std::move(rows), std::move(conditions));
    time = binding.Read(ScannedColumn(binding, scan, key.header_time_column(binding.snapshot())));
  }
  NoteDependency(binding, *time);
  binding.version_times.emplace(time->column, key.key->target);
  return time;
}

ExpressionPtr ReadVersionAt(Binding& binding, const ScanRoute& dimension, ExpressionPtr time) {
  ForScanAndCopies(binding, dimension.scan(),
                   [](ScanNode& scan) { scan.versions = Versions::kAll; });
  const ExpressionPtr valid_from =
      dimension.Expose(binding, *dimension.scan().table->definition().time_key);
  const ExpressionPtr valid_to = dimension.Expose(binding, ScanColumn::kValidTo);
  const ExpressionContext& context = binding.expressions;
  if (valid_from->type.is_timestamp()) {
    time = MakeCast(std::move(time), valid_from->type, context);
  } else if (time->type.is_timestamp()) {
    time = MakeCast(std::move(time), kTimestampType, context);
  }
  return MakeAnd({MakeCompare(CompareOp::kLessEqual, valid_from, time, context),
                  MakeOr({MakeCompare(CompareOp::kLess, time, valid_to, context),
                          IsLatestVersion(binding, valid_to)})});
}

std::vector<AsOfJoin> FindAsOfJoins(Binding& binding, const Scope& scope,
                                    const ExpressionPtr& condition, std::size_t position) {
  if (binding.versioned_scans.empty()) {
    return {};
  }
  const std::vector<ColumnEquality> equalities = EqualitiesOf(*condition);
  return equalities.empty() ? std::vector<AsOfJoin>()
                            : AsOfFinder(binding, scope, equalities, position).Find();
}

void DropUnmatchedVersions(Binding& binding, PlanPtr& joined, const AsOfJoin& join, Layout others) {
  WindowNode window{std::move(others)};
  for (const ExpressionPtr& column : join.dimension_key) {
    window.partition.push_back(column->column);
  }
  const ColumnId matches = binding.columns.Add("matches", kBigIntType);
  window.calls.push_back({matches, BindAggregate({"count", {join.time}}, binding.expressions)});
  joined = MakePlan(std::move(window), std::move(joined));
  const ExpressionPtr has_no_match =
      MakeCompare(CompareOp::kEqual, binding.Read(matches), MakeConstant(Value::BigInt(0)),
                  binding.expressions);
  AddFilter(joined, {MakeOr({MakeNot(MakeIsNull(join.time)), MakeIsNull(join.valid_to),
                             MakeAnd({join.is_current, has_no_match})})});
}

}  // namespace orrery::binder
