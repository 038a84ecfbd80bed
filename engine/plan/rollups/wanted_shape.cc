#include "engine/plan/rollups/wanted_shape.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/folding.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/regroup/shapes.h"
#include "engine/plan/rollups/parts.h"
#include "proto/types/error.h"
#include "storage/table/table.h"

namespace orrery::planning {
namespace {

constexpr double kFewValues = 256;

/// The texts that these take are keys, units and zones.
constexpr auto kCallsWithSettings = std::to_array<std::string_view>(
    {"->", "->>", "#>", "#>>", "date_trunc", "extract", "date_part", "timezone", "to_char"});

bool HoldsText(const Expression& expression) {
  const auto is_text = [](const Value& value) {
    return value.type().holds_views() && !value.is_null() && !value.As<std::string_view>().empty();
  };
  const bool takes_settings = expression.kind == ExpressionKind::kCall &&
                              std::ranges::count(kCallsWithSettings, expression.function->name) > 0;
  return is_text(expression.constant) || std::ranges::any_of(expression.list, is_text) ||
         std::ranges::any_of(expression.arguments, [&](const ExpressionPtr& argument) {
           return !(takes_settings && IsConstant(argument)) && HoldsText(*argument);
         });
}

bool IsConnective(const Expression& expression) {
  using enum ExpressionKind;
  const ExpressionKind kind = expression.kind;
  return kind == kAnd || kind == kOr || kind == kNot || kind == kCase;
}

GroupUse UseIn(const Expression& condition) {
  const bool names_values =
      condition.kind == ExpressionKind::kInList ||
      (condition.kind == ExpressionKind::kCompare && condition.compare == CompareOp::kEqual);
  return names_values ? GroupUse::kPoints : GroupUse::kRanges;
}

/// Every shape can tell inner joins from left ones, and counts its rows.
Shape LeastShape(const StarQuestion& question) {
  Shape shape{question.facts().definition().id};
  for (std::size_t table = 0; table < question.tables.size(); ++table) {
    if (const ExpressionPtr test = question.IsUnmatched(table)) {
      shape.Add({question.terms.TermOf(*test), test->kind});
    }
  }
  shape.AddMeasure(question.terms.TermOf(CountOfRows()));
  return shape;
}

bool HasAllTerms(const Shape& shape) {
  return !shape.FindGroup("") && !shape.FindMeasure("") &&
         std::ranges::count(shape.filters, "") == 0;
}

class ShapeFinder {
 public:
  ShapeFinder(const StarQuestion& question, Generality generality)
      : question_(question), generality_(generality), wanted_{LeastShape(question)} {}

  std::optional<WantedShape> Run() {
    Conditions conditions = question_.conditions;
    AppendConditions(question_.fenced.value_or(Conditions{}), conditions);
    for (const TimeRange& range : TakeTimeRanges(conditions)) {
      AddRange(range);
    }
    for (const ExpressionPtr& condition : conditions) {
      AddGroups(condition, UseIn(*condition));
    }
    for (const JoinInput& other : question_.others) {
      AddGroups(other.join.condition, GroupUse::kUntested);
      AddGroups(other.join.membership, GroupUse::kUntested);
    }
    for (const NamedExpression& group : question_.groups) {
      AddGroups(group.expression, GroupUse::kUntested);
    }
    for (const NamedAggregate& part : question_.parts) {
      AddMeasures(part.aggregate);
    }
    return is_possible_ && HasAllTerms(wanted_.shape) ? std::optional(std::move(wanted_))
                                                      : std::nullopt;
  }

 private:
  void AddRange(const TimeRange& range) {
    const std::optional<StarColumn> place = question_.Find(range.column->column);
    if (!place) {
      return;
    }
    const std::string term = question_.terms.TermOf(*range.column);
    const bool may_be_ragged = !wanted_.time && !term.empty();
    wanted_.shape.Add({term, ExpressionKind::kColumn,
                       may_be_ragged ? Grain::kYear : range.alignment(), GroupUse::kRanges});
    if (may_be_ragged) {
      const TableDefinition& table = question_.tables[place->table].scan.table->definition();
      wanted_.time = {term, range.alignment(), table.id, table.columns[place->column].id};
    }
  }

  void AddGroups(const ExpressionPtr& expression, GroupUse use) {
    std::vector<const Expression*> groups;
    is_possible_ &= !expression || Gather(*expression, /*is_only_compared=*/true, groups);
    for (const Expression* group : groups) {
      const bool is_bucketed = group->kind == ExpressionKind::kColumn && group->type.is_time();
      wanted_.shape.Add({question_.terms.TermOf(*group), group->kind,
                         is_bucketed ? question_.GrainSeen(*expression, *group) : Grain::kExact,
                         use});
    }
  }

  /// Adds what to group by so that the groups decide the expression. False if nothing will do.
  bool Gather(const Expression& expression, bool is_only_compared,
              std::vector<const Expression*>& groups) const {
    const Type type = expression.type;
    const bool is_fit =
        !type.is_json() && !type.is_array() && (is_only_compared || !IsAmbiguousAsKey(type));
    if (expression.kind == ExpressionKind::kColumn) {
      if (question_.Find(expression.column)) {
        groups.push_back(&expression);
        return is_fit;
      }
      return true;
    }
    const auto may_be_group = [&] {
      return is_fit && IsAllowed(expression) && !question_.terms.TermOf(expression).empty();
    };
    const bool tests_for_null = expression.kind == ExpressionKind::kIsNull &&
                                expression.arguments[0]->kind == ExpressionKind::kColumn;
    if ((tests_for_null || (!IsConnective(expression) && ReadsManyValues(expression))) &&
        may_be_group()) {
      groups.push_back(&expression);
      return true;
    }
    const std::size_t count_before = groups.size();
    if (std::ranges::all_of(expression.arguments, [&](const ExpressionPtr& argument) {
          return Gather(*argument, OnlyCompares(expression), groups);
        })) {
      return true;
    }
    groups.resize(count_before);
    groups.push_back(&expression);
    return may_be_group();
  }

  void AddMeasures(Aggregate part) {
    const bool may_fail = std::ranges::any_of(part.arguments, CanFail);
    // A condition that guards a failure, or that has too many cases, stays within the measure.
    const auto may_be_groups = [&](const ExpressionPtr& test) {
      return HoldsText(*test) || (!may_fail && !ReadsManyValues(*test));
    };
    if (part.filter && may_be_groups(part.filter)) {
      AddGroups(std::exchange(part.filter, nullptr), GroupUse::kUntested);
    }
    const Expression* choice = part.filter ? nullptr : CaseArgumentOf(part);
    if (choice != nullptr && may_be_groups(choice->arguments[0])) {
      for (std::size_t index = 0; index < choice->arguments.size(); ++index) {
        if (!IsResultOfCase(*choice, index)) {
          AddGroups(choice->arguments[index], GroupUse::kUntested);
        } else if (std::optional<Aggregate> branch = PartOfBranch(part, choice->arguments[index])) {
          AddMeasures(*std::move(branch));
        }
      }
      return;
    }
    const auto is_allowed = [&](const ExpressionPtr& read) { return !read || IsAllowed(*read); };
    is_possible_ &= is_allowed(part.filter) && std::ranges::all_of(part.arguments, is_allowed);
    wanted_.shape.AddMeasure(question_.terms.TermOf(part));
  }

  /// In a way that the query's author has chosen.
  static bool CanFail(const ExpressionPtr& expression) {
    return MayFail(*Rewrite(expression, [](const ExpressionPtr& node) {
      return IsCodeOfColumn(*node) ? node->arguments[0] : nullptr;
    }));
  }

  [[nodiscard]] bool IsAllowed(const Expression& expression) const {
    return !HoldsText(expression) && (generality_ != Generality::kInfallible ||
                                      IsCodeOfColumn(expression) || !MayFail(expression));
  }

  [[nodiscard]] bool ReadsManyValues(const Expression& expression) const {
    return generality_ == Generality::kSameConstants &&
           std::ranges::any_of(ColumnsOf(expression),
                               [&](ColumnId id) { return HasManyValues(id, expression); });
  }

  [[nodiscard]] bool HasManyValues(ColumnId id, const Expression& reader) const {
    const std::optional<StarColumn> place = question_.Find(id);
    if (!place || place->column >= ScanColumn::kRowId) {
      return false;
    }
    const Table& table = *question_.tables[place->table].scan.table;
    const Type type = table.definition().columns[place->column].type;
    if (type.is_time()) {
      return question_.GrainSeen(reader, *MakeColumn(id, type)) < Grain::kMinute;
    }
    if (table.definition().is_resident() || table.key_space(place->column) != nullptr) {
      return DistinctValues(table, place->column) > kFewValues;
    }
    if (type.physical() != Physical::kInt64 || table.segments().empty()) {
      return true;
    }
    // One block stands for all, as each query asks this.
    const BlockStatistics& block = table.segments()[0]->statistics(0, place->column);
    return Int128{block.max_integer()} - block.min_integer() > static_cast<Int128>(kFewValues);
  }

  const StarQuestion& question_;
  const Generality generality_;
  WantedShape wanted_;
  bool is_possible_ = true;
};

std::int64_t StepFrom2000(absl::TimeZone zone) {
  constexpr std::int64_t kYear2000 = 10'957 * kMicrosPerDay;
  return StepOfZone(zone, kYear2000, kTimeInfinity);
}

/// A function of a time is stored as buckets, which serve other functions too.
ShapeGroup DeclaredGroup(const ExpressionPtr& expression, const StarQuestion& question) {
  const Layout read = ColumnsOf(*expression);
  const std::optional<StarColumn> place = read.size() == 1 ? question.Find(read[0]) : std::nullopt;
  if (const ExpressionPtr column = place ? question.Read(*place) : nullptr;
      column && column->type.is_time() && expression->type != kBooleanType) {
    const Grain grain = GrainSeen(*expression, *column, StepFrom2000);
    if (grain >= Grain::kSecond) {
      return {question.terms.TermOf(*column), ExpressionKind::kColumn, grain, GroupUse::kRanges};
    }
  }
  return {question.terms.TermOf(*expression), expression->kind};
}

[[noreturn]] void RefuseMovingDefinition() {
  Fail(ErrorCode::kUnsupported,
       "A materialized view cannot store what depends on the current time or user. Group by the "
       "day or column that it is compared with, and put the rest in a query of that view.");
}

/// Adds groups that decide the condition, whatever it compares them with.
void AddDecidingGroups(const ExpressionPtr& condition, const StarQuestion& question, Shape& shape) {
  if (condition->kind == ExpressionKind::kColumn) {
    shape.Add(DeclaredGroup(condition, question));
  }
  for (const ExpressionPtr& side : condition->arguments) {
    if (side->type == kBooleanType) {
      AddDecidingGroups(side, question, shape);
    } else if (side->kind == ExpressionKind::kColumn && side->type.is_time()) {
      const Grain grain = GrainSeen(*condition, *side, StepFrom2000);
      if (grain == Grain::kExact) {
        RefuseMovingDefinition();
      }
      shape.Add({question.terms.TermOf(*side), side->kind, std::min(grain, Grain::kDay),
                 GroupUse::kRanges});
    } else if (!ColumnsOf(*side).empty()) {
      shape.Add(DeclaredGroup(side, question));
    }
  }
}

/// `other` is the shape as another request would write it. Where a condition differs from that
/// one's, groups take its place.
Shape DeclaredShape(const StarQuestion& question, const Shape* other) {
  const auto moves = [&](const ExpressionPtr& condition) {
    return other != nullptr &&
           std::ranges::count(other->filters, question.terms.TermOf(*condition)) == 0;
  };
  Shape shape = LeastShape(question);
  for (const NamedExpression& group : question.groups) {
    if (!ColumnsOf(*group.expression).empty()) {
      shape.Add(DeclaredGroup(group.expression, question));
    }
  }
  // The facts' column beside a dimension's key adds no rows, and leads to all its attributes.
  for (std::size_t index = 1; index < question.tables.size(); ++index) {
    const StarTable& table = question.tables[index];
    const std::size_t key = table.scan.table->definition().primary_key[0];
    if (table.key.size() == 1 &&
        shape.FindGroup(question.terms.TermOf(*question.Read({index, key})))) {
      shape.Add(DeclaredGroup(question.Read({table.parent, table.key[0]}), question));
    }
  }
  for (const NamedAggregate& named : question.parts) {
    Aggregate part = named.aggregate;
    if (other != nullptr && part.filter && !other->FindMeasure(question.terms.TermOf(part))) {
      AddDecidingGroups(std::exchange(part.filter, nullptr), question, shape);
    }
    shape.AddMeasure(question.terms.TermOf(part));
  }
  Conditions conditions = question.conditions;
  AppendConditions(question.fenced.value_or(Conditions{}), conditions);
  // A range of buckets needs no filter, so its bounds may move, as they do with now().
  for (const TimeRange& range : TakeTimeRanges(conditions)) {
    const std::string term = question.terms.TermOf(*range.column);
    if (shape.FindGroup(term)) {
      continue;
    }
    if (std::ranges::any_of(range.conditions, moves)) {
      shape.Add({term, ExpressionKind::kColumn, Grain::kDay, GroupUse::kRanges});
    } else {
      conditions.insert(conditions.begin(), range.conditions.begin(), range.conditions.end());
    }
  }
  for (const ExpressionPtr& condition : conditions) {
    if (moves(condition)) {
      AddDecidingGroups(condition, question, shape);
    } else {
      shape.filters.push_back(question.terms.TermOf(*condition));
    }
  }
  if (!HasAllTerms(shape)) {
    Fail(ErrorCode::kUnsupported,
         "A materialized view cannot read valid_to, which each new version changes. Use CREATE "
         "VIEW for this query.");
  }
  return shape;
}

}  // namespace

Grain WantedShape::coarsest_grain() const {
  return shape.groups[*shape.FindGroup(time->term)].grain;
}

Shape WantedShape::WithGrain(Grain grain) const {
  Shape finer = shape;
  if (time) {
    finer.Add({time->term, ExpressionKind::kColumn, grain});
  }
  return finer;
}

std::optional<WantedShape> ShapeToLearn(const StarQuestion& question, Generality generality) {
  return ShapeFinder(question, generality).Run();
}

Shape ShapeToDeclare(const StarQuestion& question, const StarQuestion& for_another) {
  const Shape written = DeclaredShape(question, nullptr);
  const Shape other = DeclaredShape(for_another, nullptr);
  Shape shape = DeclaredShape(question, &other);
  if (shape.Bytes() != DeclaredShape(for_another, &written).Bytes()) {
    RefuseMovingDefinition();
  }
  return shape;
}

}  // namespace orrery::planning
