#include "engine/plan/arrays/array_joins.h"

#include <algorithm>
#include <utility>

#include "engine/expression/analysis.h"
#include "engine/expression/builders.h"
#include "engine/operators/join_keys.h"
#include "engine/plan/arrays/array_layout.h"
#include "engine/plan/arrays/group_array.h"
#include "engine/plan/condition_logic.h"
#include "engine/plan/key_join.h"
#include "engine/plan/subquery_values.h"

namespace orrery::planning {
namespace {

constexpr double kMaxCellsPerHostRow = 4;
constexpr double kMaxCellsPerSubqueryRow = 256;

bool ReadsLastRound(const Plan& plan) {
  return AnyStep(plan, [](const Plan& step) { return NodeOf<LastRoundNode>(step) != nullptr; });
}

/// The conditions among which the key of a subquery may be.
Conditions TermsOf(const JoinNode& join, const JoinGraph& graph) {
  return join.kind == JoinKind::kInner
             ? graph.conditions
             : Conjuncts(join.membership ? join.membership : join.condition);
}

/// One subquery, and a star that may take it.
class ArrayJoin {
 public:
  ArrayJoin(JoinGraph& graph, JoinInput& host, JoinInput& subquery, const ColumnSet& needed,
            Estimator& estimator, const BuildContext& context)
      : graph_(graph),
        host_(host),
        subquery_(subquery),
        table_rows_(subquery.plan
                        ? nullptr
                        : Filtered(PlanOf(subquery.star->tables[0].scan), subquery.star->filters)),
        rows_(subquery.plan ? *subquery.plan : *table_rows_),
        join_(subquery.join),
        host_columns_(host.Columns()),
        own_columns_(subquery.Columns()),
        needed_(needed),
        estimator_(estimator),
        context_(context) {}

  bool TryToAdd(const SubplanBuilder& build) {
    if (!MayBeAdded()) {
      return false;
    }
    for (const ExpressionPtr& term : Terms()) {
      if (FindKey(term) && FindValues() && !IsLeftToFilter() && Pays()) {
        Add(build);
        return true;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_inner() const { return join_.kind == JoinKind::kInner; }
  [[nodiscard]] bool gives_columns() const {
    return is_inner() || join_.kind == JoinKind::kLeft || join_.kind == JoinKind::kSingle;
  }

  [[nodiscard]] bool joins_groups() const { return IsStarOfGroups(*host_.star); }
  [[nodiscard]] Conditions Terms() const { return TermsOf(join_, graph_); }

  [[nodiscard]] bool MayBeAdded() const {
    if ((join_.membership && (join_.condition || Terms().size() > 1)) || ReadsLastRound(rows_)) {
      return false;
    }
    ColumnSet both = host_columns_;
    both.Add(subquery_.Columns());
    return std::ranges::all_of(Terms(), [&](const ExpressionPtr& term) {
      if (is_inner() && !own_columns_.Touches(term)) {
        return true;
      }
      return (is_inner() || both.Covers(term)) && !IsVolatile(*term) &&
             !(context_.hides_rows && MayFail(*term));
    });
  }

  bool FindKey(const ExpressionPtr& term) {
    if (!IsColumnEquality(*term)) {
      return FindKeyOfSets(term);
    }
    const std::size_t own_side = own_columns_.Has(term->arguments[0]->column) ? 0 : 1;
    const Expression& own = *term->arguments[own_side];
    const Expression& other = *term->arguments[1 - own_side];
    if (!own_columns_.Has(own.column) || own.type.has_synonyms()) {
      return false;
    }
    const std::vector<StarTable>& tables = host_.star->tables;
    for (std::size_t parent = 0; parent < tables.size(); ++parent) {
      if (const auto column = TableColumnOf(tables[parent].scan, other.column)) {
        key_ = term;
        key_id_ = own.column;
        table_ = {.parent = parent, .method = JoinMethod::kArray, .key = {*column}};
        keys_ = PlacesFor(*tables[parent].scan.table, *column);
        return keys_ != nullptr;
      }
    }
    return false;
  }

  /// As INTERSECT and EXCEPT have it. The array's key then has a code for NULL, so none may read
  /// it.
  bool FindKeyOfSets(const ExpressionPtr& term) {
    const std::optional<ColumnId> own =
        joins_groups() && !gives_columns() && !join_.membership && Terms().size() == 1
            ? KeyMatchingNulls(term, *host_.star, rows_)
            : std::nullopt;
    if (!own || !own_columns_.Has(*own)) {
      return false;
    }
    key_ = term;
    key_id_ = *own;
    table_ = {.parent = 0, .method = JoinMethod::kArray, .key = {ArrayTable::kKey}};
    keys_ = {SpacePtr(), &host_.star->tables[0].scan.table->keys()};
    return true;
  }

  /// What is read other than by the key's own equality.
  [[nodiscard]] ColumnSet ReadElsewhere() const {
    ColumnSet read = ReadOutsideFilters();
    read.AddReadBy(graph_.conditions);
    read.AddReadBy(join_.condition);
    return read;
  }

  [[nodiscard]] ColumnSet ReadOutsideFilters() const {
    ColumnSet read = needed_;
    for (const JoinInput& other : graph_.inputs) {
      if (&other != &subquery_) {
        read.AddReadBy(other.join.condition);
        read.AddReadBy(other.join.membership);
      }
    }
    return read;
  }

  bool FindValues() {
    Layout ids = ReadElsewhere().Among(subquery_.Columns());
    std::erase(ids, key_id_);
    if ((gives_columns() || !ids.empty()) && !IsUniqueIn(rows_, ColumnSet(Layout{key_id_}))) {
      return false;
    }
    auto sources = ArraySources(rows_, key_id_, ids, context_.columns);
    if (sources) {
      sources_ = std::move(*sources);
    }
    return sources.has_value();
  }

  /// Whether it will be a list or a bitmap of values in one of the star's filters, which can also
  /// skip blocks by their bounds.
  [[nodiscard]] bool IsLeftToFilter() const {
    if (gives_columns() || Terms().size() > 1 || joins_groups() ||
        (join_.kind == JoinKind::kMark && ReadOutsideFilters().Has(join_.mark))) {
      return false;
    }
    const Type type = context_.columns[key_id_].type;
    const std::optional<IntegerRange> bounds = type.physical() == Physical::kInt64
                                                   ? estimator_.BoundsOf(*MakeColumn(key_id_, type))
                                                   : std::nullopt;
    return MostRows(rows_) <= kMaxListedRows ||
           (bounds && (Int128{bounds->max} - bounds->min) / 64 <= keys_->size());
  }

  [[nodiscard]] bool Pays() const {
    Conditions filters = graph_.conditions;
    std::erase_if(filters, [&](const ExpressionPtr& one) { return !host_columns_.Covers(one); });
    const double host_rows = static_cast<double>(host_.star->tables[0].scan.table->row_count()) *
                             estimator_.Selectivity(filters);
    const double own_rows = estimator_.Rows(rows_);
    const double cells = keys_->size();
    // Groups have no blocks for their keys to skip, so what the subquery scans does not count.
    const double rows_scanned = joins_groups() ? 0 : RowsOfTables(rows_);
    return ArraysFit(sources_, cells, context_.task) &&
           cells <= kFewCells + std::min(kMaxCellsPerHostRow * host_rows,
                                         kMaxCellsPerSubqueryRow * own_rows) &&
           (join_.membership ||
            !OutweighsHost(own_rows, rows_scanned, host_rows * host_.filled_share));
  }

  void Add(const SubplanBuilder& build) {
    const auto array = std::make_shared<ArrayTable>(
        keys_, sources_, join_.membership ? ArrayTable::Mark::kIn : ArrayTable::Mark::kExists,
        context_.task.memory);
    const ColumnId mark =
        join_.kind == JoinKind::kMark ? join_.mark : context_.columns.Add("found", kBooleanType);
    table_.scan = array->Scan(mark);
    table_.required = is_inner() || join_.kind == JoinKind::kSemi;

    Conditions rest = Conjuncts(join_.condition);
    std::erase(rest, key_);
    std::erase(graph_.conditions, key_);
    if (table_.required) {
      AppendConditions(rest, graph_.conditions);
    } else {
      table_.condition = AllOf(std::move(rest));
    }
    if (join_.kind == JoinKind::kAnti) {
      graph_.conditions.push_back(MakeNot(MakeColumn(mark, kBooleanType)));
    }
    host_.star->tables.push_back(std::move(table_));
    subquery_.star.reset();
    PlanPtr rows = std::move(subquery_.plan ? subquery_.plan : table_rows_);
    host_.subqueries.push_back(
        {.rows = build(std::move(rows), ColumnSet(array->source_ids())), .array = array});
  }

  JoinGraph& graph_;
  JoinInput& host_;
  JoinInput& subquery_;
  /// For a subquery that only filters a table.
  PlanPtr table_rows_;
  const Plan& rows_;
  const JoinNode& join_;
  const ColumnSet host_columns_;
  const ColumnSet own_columns_;
  const ColumnSet& needed_;
  Estimator& estimator_;
  const BuildContext& context_;

  /// The equality that is being tried, and what follows from it.
  ExpressionPtr key_;
  ColumnId key_id_{};
  SpacePtr keys_;
  StarTable table_;
  std::vector<ArrayTable::Source> sources_;
};

bool MayBeArray(const JoinInput& input) {
  const JoinKind kind = input.join.kind;
  return input.plan || kind == JoinKind::kSemi || kind == JoinKind::kAnti ||
         kind == JoinKind::kMark;
}

bool MayHost(const JoinInput& input) {
  return input.star && input.join.kind == JoinKind::kInner &&
         (IsStarOfGroups(*input.star) ||
          input.star->tables[0].scan.table->row_count() >= kMinHostRows);
}

/// Whether a hash join had better hold the subquery, and narrow the scan of the groups by its keys.
bool NarrowsGroups(const JoinInput& subquery, const Plan& groups, Estimator& estimator) {
  const JoinKind kind = subquery.join.kind;
  return (kind == JoinKind::kInner || kind == JoinKind::kSemi) &&
         OutweighsHost(estimator.Rows(groups), 0, estimator.Rows(*subquery.plan));
}

/// Makes a star of `groups`, if that can then take the subquery.
bool TryToJoinToGroups(JoinGraph& graph, JoinInput& groups, JoinInput& subquery,
                       const ColumnSet& needed, const SubplanBuilder& build, Estimator& estimator,
                       const BuildContext& context) {
  if (&groups == &subquery || !groups.plan || !subquery.plan ||
      groups.join.kind != JoinKind::kInner || ReadsLastRound(*groups.plan)) {
    return false;
  }
  ColumnSet compared;
  compared.AddReadBy(TermsOf(subquery.join, graph));
  ColumnSet read = needed;
  read.AddReadBy(graph.conditions);
  for (const JoinInput& input : graph.inputs) {
    read.AddReadBy(input.join.condition);
    read.AddReadBy(input.join.membership);
  }
  for (const ColumnId key : compared.Among(groups.Columns())) {
    const auto array = ArrayOfGroups(*groups.plan, key, read, estimator, context);
    if (!array || NarrowsGroups(subquery, *groups.plan, estimator)) {
      continue;
    }
    const double share = estimator.Rows(*groups.plan) / static_cast<double>(array->row_count());
    JoinInput star{.star = StarOfGroups(*array), .filled_share = std::min(share, 1.0)};
    if (ArrayJoin(graph, star, subquery, needed, estimator, context).TryToAdd(build)) {
      star.subqueries.insert(
          star.subqueries.begin(),
          {.rows = build(std::move(groups.plan), ColumnSet(array->source_ids())), .array = array});
      groups = std::move(star);
      return true;
    }
  }
  return false;
}

}  // namespace

void JoinThroughArrays(JoinGraph& graph, const ColumnSet& needed, const SubplanBuilder& build,
                       Estimator& estimator, const BuildContext& context) {
  const auto add_one = [&] {
    for (JoinInput& subquery : graph.inputs) {
      for (JoinInput& host : graph.inputs) {
        if (MayBeArray(subquery) && MayHost(host) &&
            ArrayJoin(graph, host, subquery, needed, estimator, context).TryToAdd(build)) {
          return true;
        }
      }
    }
    return false;
  };
  const auto add_to_groups = [&] {
    // The keys of a star may narrow the scan of the groups, which an array would keep them from.
    if (context.hides_rows || std::ranges::any_of(graph.inputs, [](const JoinInput& input) {
          return input.star && input.join.kind == JoinKind::kInner;
        })) {
      return false;
    }
    for (JoinInput& groups : graph.inputs) {
      for (JoinInput& subquery : graph.inputs) {
        if (TryToJoinToGroups(graph, groups, subquery, needed, build, estimator, context)) {
          return true;
        }
      }
    }
    return false;
  };
  while (add_one() || add_to_groups()) {
    std::erase_if(graph.inputs, [](const JoinInput& input) { return !input.star && !input.plan; });
    // The subquery's columns may be the keys of more tables.
    GrowStars(graph);
  }
}

}  // namespace orrery::planning
