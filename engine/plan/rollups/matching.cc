#include "engine/plan/rollups/matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/aggregates/states/stored_states.h"
#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rollups/parts.h"
#include "engine/plan/rollups/wanted_shape.h"

namespace orrery::planning {
namespace {

constexpr const char* kLacksGroup = "the nearest has no groups that decide";

ExpressionPtr CompareWithTime(CompareOp op, const ExpressionPtr& column, std::int64_t time) {
  return FoldCompare(op, column, MakeConstant(Value::Of(column->type, time)));
}

/// One try, in which the `joined` tables are joined to the rollup's rows by keys that it has as
/// groups. After a failure, expressions are null.
class ShapeMatcher {
 public:
  ShapeMatcher(const StarQuestion& question, const Shape& shape, const std::vector<bool>& joined,
               ColumnRegistry& columns)
      : question_(question), shape_(shape), joined_(joined), columns_(columns) {}

  std::optional<RollupMatch> Run() {
    Conditions conditions = question_.conditions;
    std::optional<Conditions> fenced = question_.fenced;
    DropFilters(conditions, fenced);
    RollupMatch match;
    if (!MatchParts(match.node)) {
      return std::nullopt;
    }
    for (const auto& [id, expression] : question_.groups) {
      match.node.groups.push_back({id, Need(expression)});
    }
    if (mismatch_) {
      return std::nullopt;
    }
    // Like the facts that they stand for, rows without a match meet no condition that may fail.
    Conditions tests = MatchRequiredTables();
    for (const TimeRange& range : TakeTimeRanges(conditions)) {
      MatchRange(range, tests, match.ends);
    }
    for (const ExpressionPtr& condition : conditions) {
      tests.push_back(Need(condition));
    }
    if (fenced) {
      std::ranges::transform(*fenced, fenced->begin(), [&](const auto& one) { return Need(one); });
    }
    PlanPtr first = PlanOf(ScanNode{});
    ScanNode& scan = *NodeOf<ScanNode>(*first);
    match.rows = WithJoins(std::move(first));
    if (mismatch_) {
      return std::nullopt;
    }
    scan.columns = read_;
    match.rows = Filtered(std::move(match.rows), std::move(tests));
    if (fenced) {
      match.rows = PlanOf(FilterNode{MakeAnd(*std::move(fenced)), true}, std::move(match.rows));
    }
    return match;
  }

  [[nodiscard]] const Mismatch& mismatch() const { return *mismatch_; }

 private:
  void Lack(const char* lack, ExpressionPtr expression, std::optional<ColumnId> part = {}) {
    if (!mismatch_) {
      mismatch_ = {read_.size() + (part ? 1 : 2), lack, std::move(expression), part};
    }
  }

  void DropFilters(Conditions& conditions, std::optional<Conditions>& fenced) {
    for (const std::string& filter : shape_.filters) {
      const auto is_it = [&](const ExpressionPtr& one) {
        return question_.terms.TermOf(*one) == filter;
      };
      std::erase_if(conditions, is_it);
      const bool is_fenced = fenced && std::erase_if(*fenced, is_it) > 0;
      if (!is_fenced && std::ranges::none_of(question_.conditions, is_it)) {
        mismatch_ = {.lack = "the nearest lacks rows that the query reads"};
      }
    }
  }

  ExpressionPtr Read(std::size_t position, std::string name, Type type) {
    auto found = std::ranges::find(read_, position, &ScanColumn::column);
    if (found == read_.end()) {
      found = read_.insert(found, {position, columns_.Add(std::move(name), type)});
    }
    return ColumnFor(found->id, columns_);
  }

  /// The rollup's column for just that expression, unless it has only buckets of it.
  ExpressionPtr ExactGroup(const Expression& expression) {
    if (std::ranges::count(shape_.groups, expression.kind, &ShapeGroup::kind) == 0) {
      return nullptr;
    }
    const std::optional<std::size_t> group = shape_.FindGroup(question_.terms.TermOf(expression));
    return group && IsExact(shape_.groups[*group].grain, expression.type)
               ? ReadGroup(*group, expression)
               : nullptr;
  }

  ExpressionPtr ReadGroup(std::size_t group, const Expression& expression) {
    return Read(group, ExpressionText(expression, [&](ColumnId id) { return columns_[id].name; }),
                expression.type);
  }

  ExpressionPtr WithExactGroups(const ExpressionPtr& expression, bool is_only_compared) {
    if (is_only_compared || !IsAmbiguousAsKey(expression->type)) {
      if (ExpressionPtr group = ExactGroup(*expression)) {
        return group;
      }
    }
    return Rewrite(expression, [&](const ExpressionPtr& node) {
      return node == expression ? nullptr : WithExactGroups(node, OnlyCompares(*expression));
    });
  }

  /// The expression over the rollup's rows. Null, and `missing_` is set, if they do not decide it.
  ExpressionPtr Map(const ExpressionPtr& expression, bool is_only_compared = true) {
    const ExpressionPtr mapped = WithExactGroups(expression, is_only_compared);
    Substitution buckets;
    for (const ColumnId id : ColumnsOf(*mapped)) {
      const std::optional<StarColumn> place = question_.Find(id);
      if (!place || joined_[place->table]) {
        continue;
      }
      const ExpressionPtr column = ColumnFor(id, columns_);
      const std::optional<std::size_t> group =
          column->type.is_time() ? shape_.FindGroup(question_.terms.TermOf(*column)) : std::nullopt;
      if (!group || shape_.groups[*group].grain > question_.GrainSeen(*mapped, *column)) {
        missing_ = column;
        return nullptr;
      }
      buckets[id] = ReadGroup(*group, *column);
    }
    return Substitute(mapped, buckets);
  }

  ExpressionPtr Need(const ExpressionPtr& expression) {
    if (!expression || mismatch_) {
      return nullptr;
    }
    ExpressionPtr mapped = Map(expression);
    if (!mapped) {
      Lack(kLacksGroup, missing_);
    }
    return mapped;
  }

  Conditions MatchRequiredTables() {
    Conditions tests;
    for (std::size_t table = 0; table < question_.tables.size(); ++table) {
      const ExpressionPtr unmatched =
          question_.tables[table].required ? Need(question_.IsUnmatched(table)) : nullptr;
      if (unmatched) {
        tests.push_back(
            unmatched->kind == ExpressionKind::kColumn
                ? FoldCompare(CompareOp::kEqual, unmatched, MakeConstant(Value::Boolean(false)))
                : MakeNot(unmatched));
      }
    }
    return tests;
  }

  void MatchRange(const TimeRange& range, Conditions& tests, std::optional<RaggedEnds>& ends) {
    const std::optional<StarColumn> place = question_.Find(range.column->column);
    const std::optional<std::size_t> group =
        shape_.FindGroup(question_.terms.TermOf(*range.column));
    if (!place || joined_[place->table] || !group) {
      for (const ExpressionPtr& condition : range.conditions) {
        tests.push_back(Need(condition));
      }
      return;
    }
    const Grain grain = shape_.groups[*group].grain;
    const Type type = range.column->type;
    const ExpressionPtr bucket = ReadGroup(*group, *range.column);
    const std::int64_t first =
        range.first ? BucketEnd(*range.first - 1, grain, type) : kTimeMinusInfinity;
    const std::int64_t end = range.end ? BucketStart(*range.end, grain, type) : kTimeInfinity;
    RaggedEnds ragged{range.column};
    Conditions in_ends;
    if (range.first) {
      tests.push_back(CompareWithTime(CompareOp::kGreaterEqual, bucket, first));
      if (*range.first < first) {
        ragged.ranges.push_back({*range.first, first - 1});
        in_ends.push_back(CompareWithTime(CompareOp::kLess, range.column, first));
      }
    }
    if (range.end) {
      tests.push_back(CompareWithTime(CompareOp::kLess, bucket, end));
      if (end < *range.end) {
        ragged.ranges.push_back({end, *range.end - 1});
        in_ends.push_back(CompareWithTime(CompareOp::kGreaterEqual, range.column, end));
      }
    }
    if (in_ends.empty()) {
      return;
    }
    if (ends || first >= end) {
      Lack("the nearest has no buckets that fit in the range of", range.column);
    }
    ragged.condition = MakeOr(std::move(in_ends));
    ends = std::move(ragged);
  }

  bool MatchParts(AggregateNode& node) {
    for (const auto& [id, part] : question_.parts) {
      missing_ = nullptr;
      if (std::optional<Aggregate> merge = MatchPart(part, columns_[id].name)) {
        node.aggregates.push_back({id, *std::move(merge)});
      } else {
        Lack("the nearest lacks", missing_, id);
        break;
      }
    }
    return !mismatch_;
  }

  /// The aggregate of the rollup's rows that gives the part.
  std::optional<Aggregate> MatchPart(Aggregate part, const std::string& name) {
    if (ExpressionPtr values = ValuesOf(part, name)) {
      return MergeOf(part, std::move(values));
    }
    const ExpressionPtr filter = part.filter ? Map(part.filter) : nullptr;
    if (part.filter && !filter) {
      return std::nullopt;
    }
    part.filter = nullptr;
    if (ExpressionPtr values = filter ? ValuesOf(part, name) : nullptr) {
      part = MergeOf(part, std::move(values));
    } else if (!TakeFromGroups(part)) {
      return std::nullopt;
    }
    part.filter = filter;
    return part;
  }

  /// The part's result for each of the rollup's rows, or null.
  ExpressionPtr ValuesOf(const Aggregate& part, const std::string& name) {
    if (const std::optional<std::size_t> measure =
            shape_.FindMeasure(question_.terms.TermOf(part))) {
      return Read(shape_.groups.size() + *measure, name, part.type);
    }
    const Expression* choice = part.filter ? nullptr : CaseArgumentOf(part);
    if (choice == nullptr) {
      return nullptr;
    }
    Expression values{.kind = ExpressionKind::kCase, .type = part.type};
    for (const ExpressionPtr& argument : choice->arguments) {
      if (!IsResultOfCase(*choice, values.arguments.size())) {
        values.arguments.push_back(Map(argument));
      } else if (const std::optional<Aggregate> branch = PartOfBranch(part, argument)) {
        values.arguments.push_back(ValuesOf(*branch, name));
      } else {
        values.arguments.push_back(IsNullConstant(argument) ? MakeConstant(Value::Null(part.type))
                                                            : MakeCast(argument, part.type, {}));
      }
      if (!values.arguments.back()) {
        return nullptr;
      }
    }
    return Fold(std::move(values));
  }

  /// A part that ignores repeats can read the groups as it would the facts.
  bool TakeFromGroups(Aggregate& part) {
    using enum AggregateKind;
    if (GivesSet(part) ? !FindsCodes(*part.arguments[0], question_, question_.facts())
                       : !part.Is(kMin, kMax, kBitAnd, kBitOr)) {
      return false;
    }
    part.arguments[0] = Map(part.arguments[0], /*is_only_compared=*/false);
    return part.arguments[0] != nullptr;
  }

  PlanPtr WithJoins(PlanPtr rows) {
    for (std::size_t index = 1; index < question_.tables.size(); ++index) {
      const StarTable& table = question_.tables[index];
      if (!joined_[index]) {
        continue;
      }
      ExpressionList key;
      for (const std::size_t column : table.key) {
        key.push_back(Need(question_.Read({table.parent, column})));
      }
      rows = mismatch_ ? std::move(rows) : LeftJoin(std::move(rows), table, key, columns_);
    }
    for (const JoinInput& other : question_.others) {
      JoinNode join = other.join;
      join.condition = Need(join.condition);
      join.membership = Need(join.membership);
      rows = PlanOf(std::move(join), std::move(rows),
                    other.star ? Filtered(PlanOf(other.star->tables[0].scan), other.star->filters)
                               : CopyOf(*other.plan));
    }
    return rows;
  }

  const StarQuestion& question_;
  const Shape& shape_;
  const std::vector<bool>& joined_;
  ColumnRegistry& columns_;
  /// Of the rollup's rows.
  std::vector<ScanColumn> read_;
  ExpressionPtr missing_;
  std::optional<Mismatch> mismatch_;
};

/// Whether the shape has the key to the table, or to one that leads to it.
bool MayJoinLater(const StarQuestion& question, const Shape& shape, std::size_t index) {
  const StarTable& table = question.tables[index];
  if (index == 0 || table.time) {
    return false;
  }
  return shape.FindGroup(question.terms.TermOf(*question.Read({table.parent, table.key[0]}))) ||
         MayJoinLater(question, shape, table.parent);
}

}  // namespace

std::string Mismatch::Text(const ColumnRegistry& columns) const {
  if (part) {
    return fmt::format("{} {}", lack, columns[*part].name);
  }
  return expression ? fmt::format("{} {}", lack, columns[expression->column].name) : lack;
}

std::optional<RollupMatch> MatchShape(const StarQuestion& question, const Shape& shape,
                                      ColumnRegistry& columns, Mismatch& mismatch) {
  for (std::vector<bool> joined(question.tables.size());;) {
    ShapeMatcher matcher(question, shape, joined, columns);
    if (std::optional<RollupMatch> match = matcher.Run()) {
      return match;
    }
    mismatch = matcher.mismatch();
    const std::optional<StarColumn> place =
        mismatch.expression ? question.Find(mismatch.expression->column) : std::nullopt;
    if (!place || joined[place->table] || !MayJoinLater(question, shape, place->table)) {
      return std::nullopt;
    }
    joined[place->table] = true;
  }
}

}  // namespace orrery::planning
