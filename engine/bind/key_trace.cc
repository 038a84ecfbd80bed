#include "engine/bind/key_trace.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/bind/plan_walk.h"
#include "engine/expression/analysis.h"

namespace orrery::binder {
namespace {

using Follow = EqualColumns::Follow;

Holders HoldersInScan(const ScanNode& scan, std::size_t column) {
  return {{scan.columns[column].id, 0}};
}

std::vector<Holders> HoldersInScan(const ScanNode& scan, const std::vector<std::size_t>& columns) {
  std::vector<Holders> parts;
  parts.reserve(columns.size());
  for (const std::size_t column : columns) {
    parts.push_back(HoldersInScan(scan, column));
  }
  return parts;
}

/// Drops what has lost a part. False if too little is left.
bool Survives(CarriedKey& key) {
  if (std::ranges::any_of(key.header_parts, &Holders::empty)) {
    key.header_parts.clear();
  }
  return std::ranges::none_of(key.parts, &Holders::empty) &&
         (!key.key->has_time() || !key.time.empty() || !key.header_parts.empty());
}

Holders CommonHolders(const Holders& left, const Holders& right) {
  Holders common;
  for (const auto& [id, distance] : left) {
    if (const auto found = right.find(id); found != right.end()) {
      common[id] = std::max(distance, found->second);
    }
  }
  return common;
}

/// The key of rows that come from both, if they hold it in the same columns.
std::optional<CarriedKey> CommonKey(CarriedKey left, const CarriedKey& right) {
  if (left.key->target != right.key->target || left.key->has_time() != right.key->has_time()) {
    return std::nullopt;
  }
  std::ranges::transform(left.parts, right.parts, left.parts.begin(), CommonHolders);
  left.time = CommonHolders(left.time, right.time);
  if (!left.header_parts.empty() && !right.header_parts.empty() &&
      left.header_key().target == right.header_key().target &&
      left.key->header_time->column_id == right.key->header_time->column_id) {
    std::ranges::transform(left.header_parts, right.header_parts, left.header_parts.begin(),
                           CommonHolders);
  } else {
    left.header_parts.clear();
  }
  return Survives(left) ? std::optional(std::move(left)) : std::nullopt;
}

/// Subtotals have NULL in place of some groups. A time is kept only if every grouping set with the
/// key has it.
void DropRolledUpTime(CarriedKey& key, const AggregateNode& node) {
  for (const std::vector<std::size_t>& set : node.grouping_sets) {
    std::set<ColumnId> grouped;
    for (const std::size_t group : set) {
      grouped.insert(node.groups[group].id);
    }
    const auto is_rolled_up = [&](const auto& holder) { return !grouped.contains(holder.first); };
    if (std::ranges::none_of(key.parts, [&](const Holders& part) {
          return std::ranges::all_of(part, is_rolled_up);
        })) {
      std::erase_if(key.time, is_rolled_up);
      for (Holders& part : key.header_parts) {
        std::erase_if(part, is_rolled_up);
      }
    }
  }
}

}  // namespace

const ForeignKey& CarriedKey::header_key() const {
  return scan->table->definition().foreign_keys[key->header_time->key];
}

const Table& CarriedKey::header(const Snapshot& snapshot) const {
  return snapshot.table(header_key().target);
}

std::size_t CarriedKey::header_time_column(const Snapshot& snapshot) const {
  return *header(snapshot).definition().FindColumnById(key->header_time->column_id);
}

std::vector<CarriedKey> KeyTrace::KeysOf(Plan& plan) {
  Keys keys = Trace(plan);
  for (CarriedKey& key : keys) {
    FindJoinedHeader(key);
  }
  return keys;
}

KeyTrace::Keys KeyTrace::Trace(Plan& step) {
  if (auto* scan = std::get_if<ScanNode>(&step.node)) {
    return TraceScan(*scan);
  }
  if (const auto new_row = binding_.scan_stand_ins.find(&step);
      new_row != binding_.scan_stand_ins.end()) {
    return TraceScan(*new_row->second);
  }
  if (const auto view = binding_.view_steps.find(&step); view != binding_.view_steps.end()) {
    return TraceView(step, view->second);
  }
  if (const auto* join = std::get_if<JoinNode>(&step.node)) {
    return TraceJoin(step, *join);
  }
  if (const auto* aggregation = std::get_if<AggregateNode>(&step.node)) {
    return TraceAggregate(step, *aggregation);
  }
  if (const auto* set = std::get_if<SetNode>(&step.node)) {
    return TraceSet(step, *set);
  }
  Keys keys = step.inputs.empty() ? Keys() : Trace(*step.inputs[0]);
  if (const auto* projection = std::get_if<ProjectNode>(&step.node)) {
    for (const auto& [id, value] : projection->columns) {
      equal_.AddCopy(id, *value);
    }
  } else if (const auto* filter = std::get_if<FilterNode>(&step.node)) {
    for (const ColumnEquality& equality : EqualitiesOf(*filter->condition)) {
      equal_.AddEquality(equality);
    }
  } else if (binding_.distinct_on_steps.contains(&step)) {
    std::vector<NamedExpression> kept;
    for (const ColumnId id : OutputSet(step)) {
      kept.push_back({id, binding_.Read(id)});
    }
    return Narrowed(std::move(keys), kept);
  }
  return keys;
}

KeyTrace::Keys KeyTrace::TraceScan(ScanNode& scan) {
  const TableDefinition& table = scan.table->definition();
  scans_.emplace(table.id, &scan);
  Keys keys;
  for (const ForeignKey& key : table.foreign_keys) {
    const Rights& rights = binding_.context.rights;
    if (!wanted_(scan, key) ||
        (binding_.is_limited() &&
         !(is_in_view_ ? rights.MayFollowFromView(table, key) : rights.MayFollow(table, key)))) {
      continue;
    }
    CarriedKey& carried =
        keys.emplace_back(CarriedKey{&scan, &key, HoldersInScan(scan, key.columns)});
    if (key.time_column) {
      carried.time = HoldersInScan(scan, *key.time_column);
    } else if (key.header_time) {
      carried.header_parts = HoldersInScan(scan, carried.header_key().columns);
    }
  }
  return keys;
}

KeyTrace::Keys KeyTrace::TraceView(Plan& step, const Layout& shown) {
  is_in_view_ = true;
  Keys keys = Trace(*step.inputs[0]);
  is_in_view_ = false;
  std::vector<NamedExpression> outputs;
  for (const ColumnId id : shown) {
    outputs.push_back({id, binding_.Read(id)});
  }
  return Narrowed(std::move(keys), outputs);
}

KeyTrace::Keys KeyTrace::TraceJoin(Plan& step, const JoinNode& join) {
  Keys keys = Trace(*step.inputs[0]);
  if (!IsWrittenJoin(join)) {
    return keys;
  }
  std::ranges::move(Trace(*step.inputs[1]), std::back_inserter(keys));
  if (!join.condition || join.kind == JoinKind::kFull) {
    return keys;
  }
  const std::vector<ColumnEquality> equalities = EqualitiesOf(*join.condition);
  if (join.kind == JoinKind::kInner) {
    for (const ColumnEquality& equality : equalities) {
      equal_.AddEquality(equality);
    }
    return keys;
  }
  const std::set<ColumnId> nullable = OutputSet(*step.inputs[1]);
  for (const auto& [left, right, is_exact] : equalities) {
    if (nullable.contains(right)) {
      equal_.AddOuterEquality({left, right});
    }
    if (nullable.contains(left)) {
      equal_.AddOuterEquality({right, left});
    }
  }
  if (const auto* scan = std::get_if<ScanNode>(&step.inputs[1]->node);
      scan != nullptr &&
      Conjuncts(join.condition).size() == scan->table->definition().primary_key.size()) {
    looked_up_.insert(scan);
  }
  return keys;
}

KeyTrace::Keys KeyTrace::TraceAggregate(Plan& step, const AggregateNode& node) {
  Keys keys;
  for (CarriedKey& key : Narrowed(Trace(*step.inputs[0]), node.groups)) {
    DropRolledUpTime(key, node);
    if (Survives(key)) {
      keys.push_back(std::move(key));
    }
  }
  return keys;
}

KeyTrace::Keys KeyTrace::TraceSet(Plan& step, const SetNode& set) {
  Keys keys;
  for (std::size_t input = 0; input < step.inputs.size(); ++input) {
    std::vector<NamedExpression> outputs;
    for (std::size_t column = 0; column < set.ids.size(); ++column) {
      outputs.push_back({set.ids[column], binding_.Read(set.input_ids[input][column])});
    }
    Keys more = Narrowed(Trace(*step.inputs[input]), outputs);
    if (input == 0 || (set.kind == SetKind::kIntersect && keys.empty())) {
      keys = std::move(more);
    } else if (set.kind == SetKind::kUnion) {
      for (const CarriedKey& key : std::exchange(keys, {})) {
        for (const CarriedKey& other : more) {
          if (std::optional<CarriedKey> common = CommonKey(key, other)) {
            keys.push_back(std::move(*common));
            break;
          }
        }
      }
    }
  }
  return keys;
}

void KeyTrace::FindJoinedHeader(CarriedKey& key) const {
  if (!key.time.empty() || key.header_parts.empty()) {
    return;
  }
  const std::vector<std::size_t>& header_key =
      key.header(binding_.snapshot()).definition().primary_key;
  const auto [first, last] = scans_.equal_range(key.header_key().target);
  for (auto entry = first; entry != last; ++entry) {
    const ScanNode& scan = *entry->second;
    const Follow follow = looked_up_.contains(&scan) ? Follow::kOrNulls : Follow::kExact;
    if (std::ranges::equal(
            key.header_parts, header_key, [&](const Holders& part, std::size_t column) {
              return equal_.AllHolders(part, follow).contains(Nearest(HoldersInScan(scan, column)));
            })) {
      key.time.merge(HoldersInScan(scan, key.header_time_column(binding_.snapshot())));
    }
  }
}

KeyTrace::Keys KeyTrace::Narrowed(Keys keys, std::span<const NamedExpression> outputs) const {
  const auto rename = [&](Holders& holders, Follow follow) {
    const Holders before = equal_.AllHolders(std::exchange(holders, {}), follow);
    for (const auto& [id, value] : outputs) {
      const std::optional<CastColumn> source = ColumnUnderCasts(*value);
      if (source && before.contains(source->id) && (source->is_exact || follow != Follow::kExact)) {
        holders[id] = before.at(source->id);
      }
    }
  };
  Keys kept;
  for (CarriedKey& key : keys) {
    FindJoinedHeader(key);
    for (Holders& part : key.parts) {
      rename(part, Follow::kOrNulls);
    }
    rename(key.time, Follow::kExact);
    for (Holders& part : key.header_parts) {
      rename(part, Follow::kExact);
    }
    if (Survives(key)) {
      kept.push_back(std::move(key));
    }
  }
  return kept;
}

}  // namespace orrery::binder
