#include "engine/plan/rollups/parts.h"

#include <algorithm>
#include <utility>

#include "engine/aggregates/bind_aggregate.h"
#include "engine/aggregates/states/stored_states.h"
#include "engine/expression/arithmetic.h"
#include "engine/expression/choice.h"
#include "engine/expression/folding.h"
#include "engine/operators/group_table.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/regroup/two_stages.h"
#include "engine/plan/split_aggregates.h"
#include "storage/table/column_properties.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

// The squares of wider numbers could overflow in a sum.
constexpr int kMaxSquaredDigits = 13;

/// Null unless plain sums hold the squares of such values exactly.
ExpressionPtr ExactSquare(const ExpressionPtr& value) {
  const Type type = value->type;
  if (!type.is_exact_number() || type.id == TypeId::kBigInt ||
      (type.id == TypeId::kNumeric && type.precision > kMaxSquaredDigits)) {
    return nullptr;
  }
  const ExpressionPtr square = MakeArithmetic(ArithmeticOp::kMultiply, value, value);
  return square->type.is_exact_number() && square->type.scale == 2 * type.scale ? square : nullptr;
}

class PartFinder {
 public:
  PartFinder(StarQuestion& question, ColumnRegistry& columns)
      : question_(question), columns_(columns) {}

  /// Null if it has no parts.
  ExpressionPtr ResultOf(const NamedAggregate& named) {
    Aggregate whole = named.aggregate;
    if (std::optional<TwoStages> stages = TwoStages::Of({&named, 1}, columns_)) {
      Substitution merged;
      for (std::size_t index = 0; index < stages->parts.size(); ++index) {
        merged[stages->merges[index].id] = AddPart(stages->parts[index].aggregate);
      }
      return Substitute(stages->results[0].expression, merged);
    }
    if (const ExpressionPtr square =
            IsPlainSpread(whole) ? ExactSquare(whole.arguments[0]) : nullptr) {
      const auto part = [&](const char* name, const ExpressionPtr& value) {
        return AddPart(
            BindAggregate({.name = name, .arguments = {value}, .filter = whole.filter}, {}));
      };
      return SpreadOfSums(whole, part("count", whole.arguments[0]), part("sum", whole.arguments[0]),
                          part("sum", square));
    }
    if (whole.distinct && whole.Is(AggregateKind::kCount) && whole.arguments.size() == 1) {
      const ExpressionPtr integers = AsIntegers(whole.arguments[0]);
      whole.arguments[0] = integers ? integers : whole.arguments[0];
    }
    const std::optional<Aggregate> state = StateOf(whole);
    return state ? ResultOfState(whole, AddPart(*state)) : nullptr;
  }

 private:
  static bool IsPlainSpread(const Aggregate& whole) {
    return !whole.collects_rows() &&
           (whole.is_deviation() ||
            whole.Is(AggregateKind::kSampleVariance, AggregateKind::kPopulationVariance));
  }

  /// Integers that are distinct where the values are, or null.
  [[nodiscard]] ExpressionPtr AsIntegers(const ExpressionPtr& value) const {
    if (value->type.physical() == Physical::kInt64) {
      return value;
    }
    if (value->kind == ExpressionKind::kCase) {
      return CodesOfCase(*value);
    }
    const std::optional<StarColumn> place = StoredColumn(*value);
    const Table* table = place ? question_.tables[place->table].scan.table : nullptr;
    if (table == nullptr || !value->type.has_dictionary() ||
        (place->table > 0 && !table->definition().is_resident())) {
      return nullptr;
    }
    const KeySpace* keys = table->key_space(place->column);
    return keys != nullptr ? CodeOf(value, *keys) : nullptr;
  }

  /// For `CASE WHEN ... THEN column END`.
  [[nodiscard]] ExpressionPtr CodesOfCase(const Expression& choice) const {
    const ExpressionList& parts = choice.arguments;
    const ExpressionPtr codes =
        parts.size() == 3 && IsNullConstant(parts[2]) ? AsIntegers(parts[1]) : nullptr;
    return codes ? MakeChoice(parts[0], codes) : nullptr;
  }

  [[nodiscard]] std::optional<StarColumn> StoredColumn(const Expression& value) const {
    const std::optional<StarColumn> place =
        value.kind == ExpressionKind::kColumn ? question_.Find(value.column) : std::nullopt;
    return place && place->column < ScanColumn::kRowId ? place : std::nullopt;
  }

  ExpressionPtr AddPart(Aggregate part) {
    if (part.Is(AggregateKind::kCount) && part.arguments.size() == 1) {
      const std::optional<StarColumn> place = StoredColumn(*part.arguments[0]);
      if (place && place->table == 0 &&
          question_.facts().definition().columns[place->column].not_null) {
        part.arguments.clear();
      }
    }
    auto found = std::ranges::find_if(question_.parts, [&](const NamedAggregate& earlier) {
      return SameAggregate(earlier.aggregate, part);
    });
    if (found == question_.parts.end()) {
      std::string name = AggregateText(part, [&](ColumnId id) { return columns_[id].name; });
      found = question_.parts.insert(found, {columns_.Add(std::move(name), part.type), part});
    }
    return ColumnFor(found->id, columns_);
  }

  StarQuestion& question_;
  ColumnRegistry& columns_;
};

}  // namespace

bool AddParts(const NamedAggregate& whole, StarQuestion& question, ColumnRegistry& columns) {
  if (ExpressionPtr result = PartFinder(question, columns).ResultOf(whole)) {
    question.results.push_back({whole.id, std::move(result)});
    return true;
  }
  Aggregate kept = whole.aggregate;
  if (!kept.distinct || kept.arguments.size() != 1 || !kept.order.empty()) {
    return false;
  }
  const ExpressionPtr value =
      kept.filter ? MakeChoice(std::exchange(kept.filter, nullptr), kept.arguments[0])
                  : kept.arguments[0];
  question.groups.push_back({columns.Add(columns[whole.id].name, value->type), value});
  kept.arguments = {ColumnFor(question.groups.back().id, columns)};
  question.kept.push_back({whole.id, std::move(kept)});
  return true;
}

bool FindsCodes(const Expression& expression, const StarQuestion& question, const Table& facts) {
  if (IsCodeOfColumn(expression)) {
    const StarColumn place = *question.Find(expression.arguments[0]->column);
    return place.table > 0 || HasCodesThroughout(facts, place.column);
  }
  return std::ranges::all_of(expression.arguments, [&](const ExpressionPtr& argument) {
    return FindsCodes(*argument, question, facts);
  });
}

Aggregate MergeOf(const Aggregate& part, ExpressionPtr values) {
  return GivesState(part) ? MergeOfStates(part, std::move(values))
                          : MergeOfResults(part, std::move(values));
}

Aggregate CountOfRows() { return BindAggregate({.name = "count"}, {}); }

const Expression* CaseArgumentOf(const Aggregate& part) {
  if (part.arguments.size() != 1 || part.arguments[0]->kind != ExpressionKind::kCase) {
    return nullptr;
  }
  const Expression& choice = *part.arguments[0];
  for (std::size_t index = 0; index < choice.arguments.size(); ++index) {
    const Type type = choice.arguments[index]->type;
    if (IsResultOfCase(choice, index) && !IsNullConstant(choice.arguments[index]) &&
        (type.physical() != choice.type.physical() || type.scale != choice.type.scale ||
         type.is_floating_decimal() != choice.type.is_floating_decimal())) {
      return nullptr;
    }
  }
  return &choice;
}

std::optional<Aggregate> PartOfBranch(const Aggregate& part, const ExpressionPtr& branch) {
  const auto is_number = [&](std::int64_t number) {
    return part.Is(AggregateKind::kSum) && branch->type.is_exact_number() &&
           branch->constant ==
               MakeCast(MakeConstant(Value::BigInt(number)), branch->type, {})->constant;
  };
  if (IsConstant(branch)) {
    if (IsNullConstant(branch) || is_number(0)) {
      return std::nullopt;
    }
    if (part.Is(AggregateKind::kCount) || (part.type == kBigIntType && is_number(1))) {
      return CountOfRows();
    }
  }
  Aggregate of_branch = part;
  of_branch.arguments = {branch};
  return of_branch;
}

}  // namespace orrery::planning
