#include "engine/operators/key_sieve.h"

#include <utility>

#include "engine/execution/key_membership.h"
#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"

namespace orrery {
namespace {

// A list of texts can skip blocks, but is slower to search than a set.
constexpr std::size_t kMaxListedKeys = 256;
// A fuller set rejects little that its bounds do not.
constexpr double kMaxDensity = 0.8;
constexpr double kMaxDensityOfOneColumn = 0.5;

/// Null if all are NULL.
ExpressionPtr ListTest(const ExpressionPtr& column, const Column& keys) {
  ExpressionList items;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (!keys.IsNull(row)) {
      items.push_back(MakeConstant(keys.ValueAt(row)));
    }
  }
  return items.empty() ? nullptr : MakeIn(column, std::move(items), {});
}

void AddBounds(const ExpressionPtr& column, Type type, KeyWords::Bounds bounds,
               ExpressionList& tests) {
  for (const auto& [op, value] : {std::pair(CompareOp::kGreaterEqual, bounds.min),
                                  std::pair(CompareOp::kLessEqual, bounds.max)}) {
    tests.push_back(MakeCompare(op, column, MakeConstant(Value::Of(type, value)), {}));
  }
}

}  // namespace

std::vector<ExpressionPtr> SievesFor(const std::vector<ExpressionPtr>& columns, const Batch& keys,
                                     std::shared_ptr<const KeySet> all,
                                     const TaskContext& context) {
  if (!all) {
    all = std::make_shared<KeySet>(keys, KeySet::Need::kMost, context);
  }
  ExpressionList tests;
  // A test of one column can be folded, and reaches below the joins that bring several together.
  const bool has_several = columns.size() > 1;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column& values = keys.columns[index];
    if (values.type().holds_views() && values.size() <= kMaxListedKeys) {
      tests.push_back(ListTest(columns[index], values));
      continue;
    }
    const std::shared_ptr<const KeySet> own =
        has_several ? std::make_shared<KeySet>(Batch{keys.row_count, {values}}, KeySet::Need::kMost,
                                               context)
                    : all;
    if (own->Density() > (has_several ? kMaxDensityOfOneColumn : kMaxDensity)) {
      AddBounds(columns[index], values.type(), own->words().bounds(0), tests);
    } else {
      tests.push_back(KeyMembership{own, KeySet::Need::kMost, values}.CallOn({columns[index]}));
    }
  }
  if (has_several) {
    tests.push_back(KeyMembership{std::move(all)}.CallOn(columns));
  }
  // A bound beyond the column's type folds to a constant.
  std::erase_if(tests, [](const ExpressionPtr& test) { return !test || ColumnsOf(*test).empty(); });
  return tests;
}

}  // namespace orrery
