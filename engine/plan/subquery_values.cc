#include "engine/plan/subquery_values.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "engine/execution/key_membership.h"
#include "engine/execution/whole_batch.h"
#include "engine/expression/builders.h"
#include "engine/operators/ordered_reader.h"

namespace orrery::planning {
namespace {

// A constant, and its place in an IN list.
constexpr std::size_t kBytesPerListedValue = sizeof(Expression) + sizeof(Value) + 64;
// More integers make a set.
constexpr std::size_t kMaxListedIntegers = 32;

bool HasNull(const Column& values) { return std::ranges::count(values.nulls(), 1) > 0; }

void AddToList(const Column& values, ExpressionList& items, MemoryReservation& reservation) {
  reservation.Grow(values.ByteSize() + values.size() * kBytesPerListedValue);
  for (std::size_t row = 0; row < values.size(); ++row) {
    items.push_back(MakeConstant(values.ValueAt(row)));
  }
}

ExpressionPtr TestOfList(const ExpressionPtr& member, ExpressionList items) {
  return items.empty() ? MakeConstant(Value::Boolean(false)) : MakeIn(member, std::move(items), {});
}

/// Requires: the subquery has rows.
ExpressionPtr TestOfSet(const ExpressionPtr& member, const KeyMembership& keys, bool has_null) {
  ExpressionPtr found = keys.CallOn({member});
  return has_null ? MakeOr({found, MakeConstant(Value::Null(kBooleanType))}) : found;
}

ExpressionPtr TestOfBoundedIntegers(const EarlySubquery& subquery, const TaskContext& task) {
  const auto set = std::make_shared<KeySet>(
      KeyWords::Bounds{subquery.bounds->min, subquery.bounds->max}, task.memory);
  const Evaluator evaluator(subquery.value, subquery.rows->layout());
  std::atomic<bool> has_rows = false;
  std::atomic<bool> has_null = false;
  Drain(*subquery.rows, subquery.rows->Open(), task,
        [&](std::size_t, std::size_t, const Batch& batch) {
          const Column values = evaluator.Evaluate(batch);
          set->Add(values);
          if (batch.row_count > 0) {
            has_rows = true;
          }
          if (HasNull(values)) {
            has_null = true;
          }
        });
  return has_rows ? TestOfSet(subquery.member, {set, KeySet::Need::kMembers},
                              has_null && subquery.tells_unknown)
                  : TestOfList(subquery.member, {});
}

ExpressionPtr TestOfIntegers(const EarlySubquery& subquery, const TaskContext& task,
                             MemoryReservation& reservation) {
  const WholeBatch whole = CollectRows(*subquery.rows, subquery.rows->Open(), task, "A subquery");
  const Column values = EvaluateWhole(subquery.value, whole.rows, subquery.rows->layout(), task);
  if (values.size() > kMaxListedIntegers) {
    reservation.Grow(values.ByteSize());
    const auto set =
        std::make_shared<KeySet>(Batch{values.size(), {values}}, KeySet::Need::kMembers, task);
    if (set->is_exact()) {
      return TestOfSet(subquery.member, {set, KeySet::Need::kMembers, values},
                       subquery.tells_unknown && HasNull(values));
    }
  }
  ExpressionList items;
  AddToList(values, items, reservation);
  return TestOfList(subquery.member, std::move(items));
}

}  // namespace

bool OutweighsHost(double rows, double rows_scanned, double host_rows) {
  constexpr double kMaxRowsPerHostRow = 8;
  constexpr double kMaxRowsScannedPerHostRow = 256;
  return rows > kMaxRowsPerHostRow * host_rows ||
         rows_scanned > kMaxRowsScannedPerHostRow * host_rows;
}

double RoomForSubquery(const TaskContext& task) {
  constexpr double kShareOfFreeMemory = 0.125;
  return kShareOfFreeMemory * static_cast<double>(task.memory.free_bytes());
}

ExpressionPtr TestOfValues(const EarlySubquery& subquery, const TaskContext& task,
                           MemoryReservation& reservation) {
  if (subquery.bounds) {
    return TestOfBoundedIntegers(subquery, task);
  }
  if (subquery.value->type.physical() == Physical::kInt64) {
    return TestOfIntegers(subquery, task, reservation);
  }
  const Evaluator evaluator(subquery.value, subquery.rows->layout());
  OrderedReader reader(*subquery.rows, {}, task);
  ExpressionList items;
  while (const std::optional<Batch> batch = reader.Next()) {
    AddToList(evaluator.Evaluate(*batch), items, reservation);
  }
  return TestOfList(subquery.member, std::move(items));
}

}  // namespace orrery::planning
