#include "engine/plan/arrays/group_array.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "engine/expression/folding.h"
#include "engine/plan/arrays/array_layout.h"
#include "engine/plan/arrays/codes.h"
#include "engine/plan/key_join.h"

namespace orrery::planning {
namespace {

// So few groups are hashed in less time than a star takes to start.
constexpr Code kMinGroupCells = 1000;
constexpr double kMaxCellsPerGroup = 32;
/// The table's own key stays hidden, since the scan takes only the code 0 for NULL. This column has
/// the key as other tables would.
constexpr std::size_t kGroupKey = ArrayTable::kMark + 1;

/// The codes that a space has now, and one more for NULL.
class PlacesWithNull final : public KeySpace {
 public:
  explicit PlacesWithNull(SpacePtr values) : values_(std::move(values)), null_(values_->size()) {}

  [[nodiscard]] Code size() const override { return null_ + 1; }

  [[nodiscard]] Column Decode(std::span<const Code> codes, std::size_t key_column) const override {
    std::vector<Code> own(codes.begin(), codes.end());
    std::ranges::replace(own, null_, 0);
    return values_->Decode(own, key_column);
  }

  void Find(std::span<const Column> keys, std::span<Code> codes) const override {
    values_->Find(keys, codes);
    for (std::size_t row = 0; row < codes.size(); ++row) {
      codes[row] = keys[0].IsNull(row) ? null_ : (codes[row] < null_ ? codes[row] : 0);
    }
  }

 private:
  const SpacePtr values_;
  const Code null_;
};

SpacePtr TracePlaces(const Plan& plan, ColumnId id) {
  std::map<std::pair<const Table*, std::size_t>, SpacePtr> seen;
  const KeySpace* traced = TraceCodeSpace(plan, id, [&](const Table& table, std::size_t column) {
    return seen.try_emplace({&table, column}, PlacesFor(table, column)).first->second.get();
  });
  for (const auto& [column, places] : seen) {
    if (places.get() == traced) {
      return places;
    }
  }
  return nullptr;
}

/// The column of `coalesce(column, 0)`, or null.
ExpressionPtr ColumnOrZero(const Expression& value) {
  const ExpressionList& parts = value.arguments;
  return value.kind == ExpressionKind::kCoalesce && parts.size() == 2 &&
                 parts[0]->type == kBigIntType && IsConstant(parts[1]) &&
                 parts[1]->constant == Value::BigInt(0)
             ? parts[0]
             : nullptr;
}

bool LacksZero(const KeySpace* space) {
  if (space == nullptr) {
    return false;
  }
  const Column zero = Column::Repeat(Value::BigInt(0), 1);
  Code code = 0;
  space->Find({&zero, 1}, {&code, 1});
  return code == 0;
}

}  // namespace

std::shared_ptr<ArrayTable> ArrayOfGroups(const Plan& groups, ColumnId key, const ColumnSet& read,
                                          Estimator& estimator, const BuildContext& context) {
  if (!IsComputedColumn(groups, key) || RowsOfTables(groups) < kMinHostRows ||
      !IsUniqueIn(groups, ColumnSet(Layout{key}))) {
    return nullptr;
  }
  SpacePtr places = TracePlaces(groups, key);
  Layout values = read.Among(OutputsOf(groups));
  std::erase(values, key);
  auto sources = ArraySources(groups, key, values, context.columns);
  if (!places || !sources || places->size() < kMinGroupCells ||
      places->size() > kFewCells + kMaxCellsPerGroup * estimator.Rows(groups)) {
    return nullptr;
  }
  sources->insert(sources->begin() + 1, {key, context.columns[key], places.get()});
  if (!ArraysFit(*sources, places->size(), context.task)) {
    return nullptr;
  }
  return std::make_shared<ArrayTable>(std::make_shared<PlacesWithNull>(std::move(places)),
                                      std::move(*sources), ArrayTable::Mark::kExists,
                                      context.task.memory);
}

StarQuery StarOfGroups(const ArrayTable& groups) {
  ScanNode scan = groups.Scan({});
  std::erase_if(scan.columns, [](const ScanColumn& column) { return column.column < kGroupKey; });
  return {{{.scan = std::move(scan), .method = JoinMethod::kArray}}};
}

std::optional<ColumnId> KeyMatchingNulls(const ExpressionPtr& term, const StarQuery& star,
                                         const Plan& other) {
  const ScanNode& groups = star.tables.front().scan;
  const JoinKeys keys = JoinKeys::Of({&term, 1}, ColumnSet(ColumnsOf(star)));
  if (keys.size() != 1) {
    return std::nullopt;
  }
  // Codes are compared with 0 in place of NULL.
  const bool has_zeros = !keys.nulls_match[0];
  const ExpressionPtr left = has_zeros ? ColumnOrZero(*keys.left[0]) : keys.left[0];
  const ExpressionPtr right = has_zeros ? ColumnOrZero(*keys.right[0]) : keys.right[0];
  if (!left || !right || left->kind != ExpressionKind::kColumn ||
      right->kind != ExpressionKind::kColumn || right->type.has_synonyms() ||
      TableColumnOf(groups, left->column) != kGroupKey) {
    return std::nullopt;
  }
  if (has_zeros && !(LacksZero(groups.table->key_space(kGroupKey)) &&
                     LacksZero(TraceCodeSpace(other, right->column)))) {
    return std::nullopt;
  }
  return right->column;
}

}  // namespace orrery::planning
